"""For a class: exercises with checks and marks, and a replication that students share out."""
