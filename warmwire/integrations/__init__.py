"""warmwire as the model of an agent framework: `langchain` and `openai_agents`.

Each module needs the extra of its name, and nothing else in warmwire imports it.
"""
