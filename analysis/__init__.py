"""What results say: metrics, the overhead model, comparisons and reports."""
