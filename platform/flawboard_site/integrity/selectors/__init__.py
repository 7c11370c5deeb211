"""Each module finds the leads of one or two kinds, and `overview` gathers them. They are for organizers only."""
