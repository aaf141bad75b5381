"""Surface formats: each is a TOML file whose templates both render and parse."""
