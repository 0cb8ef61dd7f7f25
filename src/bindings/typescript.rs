//! Keeps `generated.ts`, in `js/engine/`, `js/write/` and `js/run/`, equal to what the Rust types say.

use super::protocol::{Answer, Reply};
use super::{requests, tensor_requests};
use crate::array::npy::numpy_dtype;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::typescript::{Declarations, Fields, Type, apply, camel_case, writes};
use crate::catalog::info::TensorInfo;
use crate::formats::tensor_proto::Plain;

type Signatures = fn(&mut Declarations) -> Vec<(&'static str, Fields, Type)>;

/// `engine` leads from the file's folder to `js/engine`.
fn generate(
    engine: &str,
    constants: &str,
    mut declarations: Declarations,
    tables: &[(u32, Signatures)],
) -> String {
    let mut functions = String::new();
    for (table, signatures) in tables {
        for (tag, (name, arguments, result)) in signatures(&mut declarations).into_iter().enumerate() {
            let parameters: Vec<_> =
                arguments.iter().map(|(name, kind)| format!("{name}: {}", kind.name)).collect();
            functions += &format!(
                "export function {}({}): Request<{}> {{ return [(to) => {{ write.unsigned(to, {table}); write.unsigned(to, {tag}); {}}}, (from) => {}]; }}\n",
                camel_case(name),
                parameters.join(", "),
                result.name,
                writes(&arguments, ""),
                apply(&result.read, "from"),
            );
        }
    }
    format!(
        "// Made from the Rust types by `npm run generate`.\n\
         import * as read from \"{engine}/read.js\";\nimport * as write from \"{engine}/write.js\";\n\
         import type {{ HostFile }} from \"{engine}/files.js\";\n\
         type Reader = read.Reader;\ntype Writer = write.Writer;\n\n\
         export type Request<Result> = readonly [encode: (to: Writer) => void, decode: (from: Reader) => Result];\n\n\
         {constants}{}\n{functions}",
        declarations.0.into_values().collect::<Vec<_>>().join("\n"),
    )
}

fn assert_current(folder: &str, text: &str) {
    let path = format!("{}/js/{folder}/generated.ts", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("GENERATE").is_some() {
        std::fs::write(&path, text).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == text, "run `npm run generate`");
}

#[test]
fn generated_typescript_is_current() {
    let mut declarations = Declarations::default();
    for declare in [Reply::typescript, Answer::typescript, TensorInfo::typescript, Plain::typescript] {
        declare(&mut declarations);
    }
    let facts = |dtype: DType| {
        let (name, bits, carrier, is_numpy) =
            (dtype.name(), dtype.bits(), dtype.carrier(), numpy_dtype(dtype) == dtype);
        format!("  [\"{name}\", {bits}, \"{carrier}\", {is_numpy}],\n")
    };
    let dtypes = format!(
        "export const DTYPES: readonly (readonly [name: DType, bits: number, carrier: DType, isNumpy: boolean])[] = [\n{}];\n\n",
        DType::ALL.map(facts).concat(),
    );
    let tables: [(_, Signatures); 2] =
        [(tensor_requests::TABLE, tensor_requests::signatures), (requests::TABLE, requests::signatures)];
    assert_current("engine", &generate(".", &dtypes, declarations, &tables));
}

#[cfg(feature = "run")]
#[test]
fn generated_typescript_of_the_larger_modules_is_current() {
    use super::{run_requests, write_requests};

    let text = |table, signatures| generate("../engine", "", Declarations::default(), &[(table, signatures)]);
    assert_current("write", &text(write_requests::TABLE, write_requests::signatures as Signatures));
    assert_current("run", &text(run_requests::TABLE, run_requests::signatures));
}
