"""How much CPU and memory `warmwire explain` takes on a large folder of transcripts."""
