//! Writes the TypeScript for [`Encoded`] types. A test keeps `js/engine/generated.ts` equal to it.

use super::encoding::Encoded;
use std::collections::BTreeMap;

/// A type, and two functions: `(reader) => value` and `(writer, value) => void`.
#[derive(Clone)]
pub struct Type {
    pub name: String,
    pub read: String,
    pub write: String,
}

pub type Fields = Vec<(String, Type)>;

pub fn camel_case(name: &str) -> String {
    let words = name.trim_start_matches("r#").split('_').enumerate();
    let start = |i, word: &str| if i == 0 { word[..1].to_lowercase() } else { word[..1].to_uppercase() };
    words.map(|(i, word)| start(i, word) + &word[1..]).collect()
}

impl Type {
    pub fn primitive(name: &str, method: &str) -> Self {
        Self { name: name.into(), read: format!("read.{method}"), write: format!("write.{method}") }
    }

    fn of(name: String, combinator: &str, parts: &[&Type]) -> Self {
        let join =
            |part: fn(&Type) -> &str| parts.iter().map(|&each| part(each)).collect::<Vec<_>>().join(", ");
        let (read, write) = (join(|part| &part.read), join(|part| &part.write));
        Self {
            name,
            read: format!("read.{combinator}({read})"),
            write: format!("write.{combinator}({write})"),
        }
    }

    pub fn list(self) -> Self {
        Self::of(format!("ReadonlyArray<{}>", self.name), "list", &[&self])
    }

    pub fn optional(self) -> Self {
        Self::of(format!("{} | null", self.name), "optional", &[&self])
    }

    pub fn pair(first: Self, second: Self) -> Self {
        Self::of(format!("readonly [{}, {}]", first.name, second.name), "pair", &[&first, &second])
    }

    /// For what never crosses to JavaScript, except inside an opaque value.
    pub fn hidden() -> Self {
        unreachable!()
    }
}

/// Applies a function. A combinator takes the rest as further arguments, which spares it a closure.
pub fn apply(function: &str, arguments: &str) -> String {
    match function.split_once('(') {
        Some((combinator, parts)) => {
            let (parts, mut depth) = (&parts[..parts.len() - 1], 0);
            let is_separator = |character| {
                depth += i32::from(character == '(') - i32::from(character == ')');
                character == ',' && depth == 0
            };
            let parts: Vec<_> = parts.split(is_separator).map(|part| as_function(part.trim())).collect();
            format!("{combinator}({arguments}, {})", parts.join(", "))
        }
        None => format!("{function}({arguments})"),
    }
}

fn as_function(function: &str) -> String {
    let arguments = if function.starts_with("read") { "from" } else { "to, item" };
    if function.contains('(') {
        format!("({arguments}) => {}", apply(function, arguments))
    } else {
        function.into()
    }
}

fn members(fields: &Fields) -> String {
    fields.iter().map(|(name, kind)| format!("readonly {name}: {}; ", kind.name)).collect()
}

fn reads(fields: &Fields) -> String {
    fields.iter().map(|(name, kind)| format!("{name}: {}, ", apply(&kind.read, "from"))).collect()
}

pub fn writes(fields: &Fields, owner: &str) -> String {
    fields.iter().map(|(name, kind)| apply(&kind.write, &format!("to, {owner}{name}")) + "; ").collect()
}

/// By name. A bundler drops the functions that nothing calls.
#[derive(Default)]
pub struct Declarations(pub BTreeMap<String, String>);

impl Declarations {
    pub fn field<T: Encoded>(&mut self, name: &str) -> (String, Type) {
        (camel_case(name), T::typescript(self))
    }

    fn declare(&mut self, name: &str, declaration: String, read: String, write: String) -> Type {
        let text = format!(
            "{declaration}\nexport function read{name}(from: Reader): {name} {{ {read} }}\n\
             export function write{name}(to: Writer, value: {name}): void {{ {write} }}\n"
        );
        assert!(self.0.get(name).is_none_or(|known| *known == text), "two types are called {name}");
        self.0.insert(name.into(), text);
        Type { name: name.into(), read: format!("read{name}"), write: format!("write{name}") }
    }

    pub fn record(&mut self, name: &str, fields: Fields) -> Type {
        let declaration = format!("export interface {name} {{ {}}}", members(&fields));
        self.declare(name, declaration, format!("return {{ {}}};", reads(&fields)), writes(&fields, "value."))
    }

    pub fn names(&mut self, name: &str, names: &[&str]) -> Type {
        let list = format!("{}Names", camel_case(name));
        self.declare(
            name,
            format!("const {list} = {names:?} as const;\nexport type {name} = (typeof {list})[number];"),
            format!("return {list}[read.unsigned(from)] as {name};"),
            format!("write.unsigned(to, {list}.indexOf(value));"),
        )
    }

    pub fn union(&mut self, name: &str, variants: Vec<(&str, Fields)>) -> Type {
        let [mut declaration, mut read, mut write] = [const { String::new() }; 3];
        for (tag, (variant, fields)) in variants.iter().enumerate() {
            let kind = format!("{:?}", camel_case(variant));
            declaration += &format!("| {{ readonly kind: {kind}; {}}} ", members(fields));
            let case = if tag + 1 == variants.len() { "default".into() } else { format!("case {tag}") };
            read += &format!("{case}: return {{ kind: {kind}, {}}}; ", reads(fields));
            write += &format!("case {kind}: write.unsigned(to, {tag}); {}break; ", writes(fields, "value."));
        }
        self.declare(
            name,
            format!("export type {name} = {declaration};"),
            format!("switch (read.unsigned(from)) {{ {read}}}"),
            format!("switch (value.kind) {{ {write}}}"),
        )
    }
}
