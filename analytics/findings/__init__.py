"""Mining of visits: back-outs, detours, sequences, association rules and clusters."""
