//! Who may call which tool: toolsets, grants, rules and the decision.
