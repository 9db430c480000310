"""Each member's inbox: a numbered list of the messages and notices delivered to them."""
