//! A gateway between AI agents and their tools.
