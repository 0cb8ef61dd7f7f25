//! Keeps `js/engine/generated.ts` equal to what the Rust types say.

use super::protocol::{Answer, Reply};
use super::requests::signatures;
use crate::array::npy::numpy_dtype;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::typescript::{Declarations, apply, camel_case, writes};
use crate::catalog::info::TensorInfo;

fn generate() -> String {
    let (mut declarations, mut functions) = (Declarations::default(), String::new());
    for declare in [Reply::typescript, Answer::typescript, TensorInfo::typescript] {
        declare(&mut declarations);
    }
    for (tag, (name, arguments, result)) in signatures(&mut declarations).into_iter().enumerate() {
        let parameters: Vec<_> =
            arguments.iter().map(|(name, kind)| format!("{name}: {}", kind.name)).collect();
        functions += &format!(
            "export function {}({}): Request<{}> {{ return [(to) => {{ write.unsigned(to, {tag}); {}}}, (from) => {}]; }}\n",
            camel_case(name),
            parameters.join(", "),
            result.name,
            writes(&arguments, ""),
            apply(&result.read, "from"),
        );
    }
    let facts = |dtype: DType| {
        let (name, bits, carrier, is_numpy) =
            (dtype.name(), dtype.bits(), dtype.carrier(), numpy_dtype(dtype) == dtype);
        format!("  [\"{name}\", {bits}, \"{carrier}\", {is_numpy}],\n")
    };
    format!(
        "// Made from the Rust types by `npm run generate`.\n\
         import * as read from \"./read.js\";\nimport * as write from \"./write.js\";\n\
         import type {{ HostFile }} from \"./files.js\";\n\
         type Reader = read.Reader;\ntype Writer = write.Writer;\n\n\
         export type Request<Result> = readonly [encode: (to: Writer) => void, decode: (from: Reader) => Result];\n\n\
         export const DTYPES: readonly (readonly [name: DType, bits: number, carrier: DType, isNumpy: boolean])[] = [\n{}];\n\n\
         {}\n{functions}",
        DType::ALL.map(facts).concat(),
        declarations.0.into_values().collect::<Vec<_>>().join("\n"),
    )
}

#[test]
fn generated_typescript_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/js/engine/generated.ts");
    if std::env::var_os("GENERATE").is_some() {
        std::fs::write(path, generate()).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == generate(), "run `npm run generate`");
}
