"""A check for CI: has the model behind this name got worse?"""
