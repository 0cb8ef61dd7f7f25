//! What is left of a name once a quantizer or an exporter has had its way with it.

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

/// The numbers of a name and its last two words, without any that is an operator's. These outlast a change of
/// convention: `model.layers.3.self_attn.o_proj.weight` and `layers.3.attn.o_proj.MatMul.weight` both give
/// `3 o_proj weight`.
pub fn outline(name: &str) -> Vec<u8> {
    let words = name.as_bytes().split(|byte| matches!(byte, b'.' | b'/'));
    let (mut outline, mut last) = (Vec::new(), [&b""[..]; 2]);
    for word in words.filter(|&word| !matches!(word, b"MatMul" | b"Add" | b"Gemm" | b"Conv")) {
        if word.iter().all(u8::is_ascii_digit) {
            outline.extend([word, b" "].concat());
        } else {
            last = [last[1], word];
        }
    }
    [&outline, last[0], b" ", last[1]].concat()
}
