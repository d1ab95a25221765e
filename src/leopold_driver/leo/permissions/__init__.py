"""What the agent may do, by leo.yaml. An idle tick imports `restriction`, so nothing is imported here."""
