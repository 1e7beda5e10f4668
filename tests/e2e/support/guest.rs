//! Small policies in WebAssembly text. Each is a core module that judges every phase, and allows
//! unless told otherwise.

/// Each field is WebAssembly text to put in that place.
#[derive(Default)]
pub(crate) struct Guest<'a> {
    pub(crate) imports: &'a str,
    pub(crate) start: &'a str,
    pub(crate) configure: &'a str,
    /// The verdict is at 128: its outcome at 132, and its reason's flag, address and length from
    /// 136. The same three follow for the rule from 148, and for the replacement from 160. The
    /// updates' address and count are at 172, and the labels' at 180.
    pub(crate) evaluate: &'a str,
    /// Data, at 1024.
    pub(crate) data: &'a str,
}

impl<'a> Guest<'a> {
    pub(crate) fn evaluating(evaluate: &'a str) -> Vec<u8> {
        Self {
            evaluate,
            ..Self::default()
        }
        .build()
    }

    pub(crate) fn build(&self) -> Vec<u8> {
        wat::parse_str(self.text()).unwrap()
    }

    pub(crate) fn text(&self) -> String {
        let Self {
            imports,
            start,
            configure,
            evaluate,
            data,
        } = self;
        format!(
            r#"(module
            {imports}
            (memory (export "memory") 1)
            (table $table 1 funcref)
            (global $heap (mut i32) (i32.const 4096))
            (global $calls (mut i32) (i32.const 0))
            (data (i32.const 0) "\20\00\00\00\01\00\00\00" "\20\00\00\00\01\00\00\00" "\21\00\00\00\06\00\00\00")
            (data (i32.const 32) "1\00\01\02\03\04\05")
            (data (i32.const 132) "\01")
            (data (i32.const 1024) "{data}")
            (func $recurse (call $recurse) (call $recurse))
            (func $set (param i32 i32 i32)
                (i32.store (local.get 0) (i32.const 1))
                (i32.store offset=4 (local.get 0) (local.get 1))
                (i32.store offset=8 (local.get 0) (local.get 2)))
            (func $start {start})
            (start $start)
            (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32)
                (global.get $heap)
                (global.set $heap (i32.and (i32.add (global.get $heap) (i32.add (local.get 3) (i32.const 8))) (i32.const -8))))
            (func (export "callward:policy/guard@1.0.0#describe") (result i32) (i32.const 0))
            (func (export "callward:policy/guard@1.0.0#configure") (param i32 i32 i32 i32) (result i32)
                {configure}
                (i32.const 64))
            (func (export "callward:policy/guard@1.0.0#evaluate")
                (param i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32) (result i32)
                (global.set $heap (i32.const 4096))
                {evaluate}
                (i32.const 128)))"#
        )
    }
}
