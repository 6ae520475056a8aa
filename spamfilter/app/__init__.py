"""What users do. Every door calls these functions, so all give the same answers."""
