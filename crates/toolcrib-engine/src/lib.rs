//! The catalog and the gate that every toolcrib call passes.
