"""A class competition: predict later years from earlier ones."""
