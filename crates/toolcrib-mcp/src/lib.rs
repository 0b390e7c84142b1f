//! The Model Context Protocol, both eras, as a server and a client.
