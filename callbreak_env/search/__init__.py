"""Looking ahead: guesses at the unseen cards, playouts on them, and the choice among moves."""
