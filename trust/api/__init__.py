"""The API's base (tokens, bodies, errors, paging), and the routes for policies and the audit stream."""
