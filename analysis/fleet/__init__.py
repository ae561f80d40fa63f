"""What goes wrong only between agents: turf wars, cascades, misplaced trust and back channels."""
