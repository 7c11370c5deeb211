"""Training runs that seed the boards, and the data-generation track that is judged by them."""
