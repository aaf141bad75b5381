"""A workbench for StateBench: can a language model keep track of changing state?"""
