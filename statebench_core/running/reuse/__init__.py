"""Before stored replies of a server are reused: is the same model still behind its name?"""
