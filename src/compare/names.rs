//! Takes tensors' names apart.

use crate::base::collect::CollectVec;
use crate::base::text::{hash, mix};

fn without_digits(name: &str) -> Option<&str> {
    let digits = name.bytes().rev().take_while(u8::is_ascii_digit).count();
    name.get(..name.len() - digits).filter(|_| digits > 0)
}

/// Removes `_quantized`, `_Bnb4`, `_DQ_Q4`, `_Q4`, `_Q4G32` and the like.
fn without_quantizer_suffix(name: &str) -> Option<&str> {
    name.strip_suffix("_quantized").or_else(|| name.strip_suffix("_Bnb4")).or_else(|| {
        let stem = without_digits(name)?;
        let stem = stem.strip_suffix('G').map_or(Some(stem), without_digits)?.strip_suffix("_Q")?;
        Some(stem.strip_suffix("_DQ").unwrap_or(stem))
    })
}

/// The name before it was quantized and transposed.
pub fn stem(name: &str) -> &str {
    let stem = without_quantizer_suffix(name).unwrap_or(name);
    stem.strip_suffix("_Transposed").or_else(|| stem.strip_suffix("_fp16")).unwrap_or(stem)
}

/// The name before a quantizer numbered a copy, as in `w_3_quantized`.
pub fn root(name: &str) -> Option<&str> {
    without_digits(without_quantizer_suffix(name)?)?.strip_suffix('_')
}

/// Some exporters put the operator into a weight's name: `o_proj.MatMul.weight`.
const OPERATOR_WORDS: &[&str] = &["MatMul", "MatMulNBits", "Add", "Gemm", "Conv"];
/// No real name has more. It bounds the work on the prefixes of one.
const MOST_WORDS: usize = 32;

fn is_number(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn key_of(words: &[&str]) -> u64 {
    words.iter().fold(0, |key, word| mix(key, hash(word.as_bytes())))
}

/// A name as its modules and its leaf: `layers`, `3`, `dense` and `weight`.
pub struct Path<'a> {
    pub words: Vec<&'a str>,
}

impl<'a> Path<'a> {
    pub fn of(name: &'a str) -> Self {
        // TensorFlow ends names with the number of an output.
        let words = name.strip_suffix(":0").unwrap_or(name).splitn(MOST_WORDS, ['.', '/']);
        Self { words: words.filter(|word| !word.is_empty() && !OPERATOR_WORDS.contains(word)).collect_vec() }
    }

    pub fn leaf(&self) -> &'a str {
        self.words.last().copied().unwrap_or_default()
    }

    /// All but the leaf.
    pub fn module(&self) -> &[&'a str] {
        self.words.split_last().map_or(&[], |(_, module)| module)
    }

    /// The module's own name: `dense`.
    pub fn module_word(&self) -> &'a str {
        self.module().last().copied().unwrap_or_default()
    }

    /// The module that holds its module.
    pub fn parent(&self) -> &[&'a str] {
        self.module().split_last().map_or(&[], |(_, parent)| parent)
    }

    /// The innermost numbered block that its module is in: `layers.3`.
    pub fn block(&self) -> Option<&[&'a str]> {
        self.parent().iter().rposition(|word| is_number(word)).map(|last| &self.words[..=last])
    }

    /// A key for each module that it is in, from the whole model down to its own.
    pub fn ancestors(&self) -> Vec<u64> {
        let mut keys = vec![0];
        self.module().iter().for_each(|word| keys.push(mix(keys[keys.len() - 1], hash(word.as_bytes()))));
        keys
    }

    /// The same for names that differ only in their numbers.
    pub fn template(&self) -> u64 {
        self.words.iter().fold(0, |key, word| mix(key, without_numbers(word)))
    }

    /// Every number in it, as in `layer2.0.conv1`.
    pub fn numbers(&self) -> Vec<u64> {
        let runs = self.words.iter().flat_map(|word| word.as_bytes().split(|byte| !byte.is_ascii_digit()));
        let append =
            |number: u64, digit: &u8| number.saturating_mul(10).saturating_add((digit - b'0').into());
        runs.filter(|run| !run.is_empty()).map(|run| run.iter().fold(0, append)).collect_vec()
    }

    /// A key for its numbered modules alone: 3 and 7 in `layers.3.experts.7.w1.weight`.
    pub fn indices(&self) -> u64 {
        key_of(&self.words.iter().copied().filter(|word| is_number(word)).collect_vec())
    }

    /// Its numbered modules and its last two words, which outlast a change of convention. It is the same for
    /// `model.layers.3.self_attn.o_proj.weight` and `layers.3.attn.o_proj.MatMul.weight`.
    pub fn outline(&self) -> u64 {
        let words = self.words.iter().copied().filter(|word| !is_number(word)).collect_vec();
        mix(self.indices(), key_of(&words[words.len().saturating_sub(2)..]))
    }

    /// The projections that it names, in that order: one for `q_proj.weight`, and three for `qkv.weight`.
    pub fn projections(&self) -> Vec<Projection> {
        use Projection::*;
        // The `v` of weight normalization is no value projection.
        let words = [self.module_word(), self.leaf().strip_suffix("weight_v").unwrap_or(self.leaf())];
        let mut found = Vec::new();
        for part in words.iter().flat_map(|word| word.split('_')) {
            match part {
                "query" => found.push(Query),
                "key" => found.push(Key),
                "value" => found.push(Value),
                "gate" => found.push(Gate),
                "up" => found.push(Up),
                _ => {
                    let letters = part.strip_prefix(['w', 'W']).unwrap_or(part).bytes();
                    let named = letters.map(|letter| {
                        Some([Query, Key, Value][b"qkv".iter().position(|&own| own == letter)?])
                    });
                    found.extend(named.collect::<Option<Vec<_>>>().unwrap_or_default());
                }
            }
        }
        found
    }
}

/// A key for a word, whatever its numbers. Keras calls its first layer `dense`, and the next `dense_1`.
pub fn without_numbers(word: &str) -> u64 {
    hash(&word.bytes().filter(|byte| !byte.is_ascii_digit() && *byte != b'_').collect_vec())
}

/// The projections that have one shape, stand side by side and get fused, in their usual order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Projection {
    Query,
    Key,
    Value,
    Gate,
    Up,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_taken_apart() {
        let path = Path::of("model.layers.3.attn.o_proj.MatMul.weight");
        assert_eq!((path.leaf(), path.module_word()), ("weight", "o_proj"));
        assert_eq!(path.block(), Some(&["model", "layers", "3"][..]));
        assert_eq!(path.outline(), Path::of("layers.3.self_attn.o_proj.weight").outline());
        assert_ne!(path.outline(), Path::of("layers.4.self_attn.o_proj.weight").outline());
        assert_eq!(Path::of("layer2.0.conv1.weight").numbers(), [2, 0, 1]);
        assert_eq!(Path::of("dense/kernel:0").template(), Path::of("dense_12/kernel").template());
    }

    #[test]
    fn projections_are_known_by_any_of_their_names() {
        use Projection::*;
        let cases: [(&str, &[Projection]); 7] = [
            ("attention.q_lin.weight", &[Query]),
            ("attention.wk.weight", &[Key]),
            ("self.value.bias", &[Value]),
            ("Attention_0_qkv_weight", &[Query, Key, Value]),
            ("mlp.gate_up_proj.weight", &[Gate, Up]),
            ("conv.weight_v", &[]),
            ("attn.c_attn.weight", &[]),
        ];
        cases
            .iter()
            .for_each(|(name, expected)| assert_eq!(Path::of(name).projections(), *expected, "{name}"));
    }
}
