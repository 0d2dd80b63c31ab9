"""What people see: tables, timelines, scores and pictures."""
