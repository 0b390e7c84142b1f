//! Keeps compiled modules between runs, since parsing is most of what a small workflow costs.
//! Bytecode is taken before a module is evaluated, so it carries nothing over from a run.

use std::collections::HashMap;

use rquickjs::module::WriteOptions;
use rquickjs::{Ctx, Module, Object};

/// The most source and bytecode that a worker keeps. Over this, it starts afresh.
const MAX_CACHED_BYTES: usize = 16 << 20;

/// Must outlive the engines that it has loaded into.
#[derive(Default)]
pub(super) struct Modules {
    by_source: HashMap<String, Vec<u8>>,
    bytes: usize,
}

impl Modules {
    /// Evaluates a module without imports or top-level `await`, and gives its exports.
    pub(super) fn evaluate<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        source: &str,
    ) -> rquickjs::Result<Object<'js>> {
        #[expect(unsafe_code, reason = "the engine does not verify bytecode")]
        let module = if let Some(bytecode) = self.by_source.get(source) {
            // SAFETY: this very engine wrote the bytes, below, and they are never changed. They are
            // freed only by `trim`, between engines.
            unsafe { Module::load(ctx.clone(), bytecode)? }
        } else {
            let module = Module::declare(ctx.clone(), name, source)?;
            let bytecode = module.write(WriteOptions::default())?;
            self.bytes += source.len() + bytecode.len();
            self.by_source.insert(source.into(), bytecode);
            module
        };
        let (module, evaluated) = module.eval()?;
        evaluated.finish::<()>()?;
        module.namespace()
    }

    /// Must be called only while no engine exists.
    pub(super) fn trim(&mut self) {
        if self.bytes > MAX_CACHED_BYTES {
            *self = Self::default();
        }
    }
}
