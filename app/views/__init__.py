"""The pages. Each has `page(view)`, and only arranges what the operations return."""
