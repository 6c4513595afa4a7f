"""PCA standards, and screening of growth patterns against them."""
