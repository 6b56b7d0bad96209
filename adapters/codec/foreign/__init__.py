"""What other clients wrote."""
