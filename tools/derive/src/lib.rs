//! `#[derive(Encoded)]`. The trait and the format are in `src/base/encoding.rs`.

use heck::{ToLowerCamelCase, ToShoutySnakeCase};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Attribute, Data, DataEnum, DeriveInput, Error, Fields, Ident, Result, parse_macro_input};

/// What a type becomes in TypeScript:
///
/// - A struct is an interface, without the fields marked `#[encoded(skip)]`, which decode to their default.
/// - A struct that wraps one value is that value.
/// - An enum without fields is a union of strings, and gets the method `name`. The strings are in camel
///   case, unless the enum is marked `#[encoded(lowercase)]` or `#[encoded(uppercase)]`.
/// - Any other enum is a union of objects with a `kind`. A variant's one unnamed field is called `value`.
#[proc_macro_derive(Encoded, attributes(encoded))]
pub fn derive_encoded(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    let derived = match &input.data {
        Data::Struct(data) => derive_struct(&input.ident, &data.fields),
        Data::Enum(data) if data.variants.iter().all(|each| each.fields.is_empty()) => {
            derive_names(&input, data)
        }
        Data::Enum(data) => derive_union(&input.ident, data),
        Data::Union(_) => Err(Error::new_spanned(&input, "a union cannot be encoded")),
    };
    derived.unwrap_or_else(Error::into_compile_error).into()
}

/// The word in `#[encoded(word)]`, which must be one of `known`.
fn option(attributes: &[Attribute], known: &[&'static str]) -> Result<Option<&'static str>> {
    let Some(attribute) = attributes.iter().find(|each| each.path().is_ident("encoded")) else {
        return Ok(None);
    };
    let word: Ident = attribute.parse_args()?;
    match known.iter().find(|&each| word == each) {
        Some(&found) => Ok(Some(found)),
        None => Err(Error::new_spanned(word, format!("expected one of {known:?}"))),
    }
}

/// The code for the fields of a struct or a variant.
struct FieldCode {
    /// Binds what `encode` uses.
    pattern: TokenStream,
    encode: TokenStream,
    decode: TokenStream,
    /// A list of names and TypeScript types.
    typescript: TokenStream,
}

fn field_code(fields: &Fields) -> Result<FieldCode> {
    let (mut patterns, mut encodes, mut decodes, mut types) = (vec![], vec![], vec![], vec![]);
    for (index, (field, member)) in fields.iter().zip(fields.members()).enumerate() {
        if option(&field.attrs, &["skip"])?.is_some() {
            decodes.push(quote!(#member: Default::default()));
            continue;
        }
        let name = match &field.ident {
            Some(name) => name.to_string(),
            None if fields.len() == 1 => "value".into(),
            None => format!("value{index}"),
        };
        let (binding, kind) = (format_ident!("field{index}"), &field.ty);
        patterns.push(quote!(#member: #binding));
        encodes.push(quote!(Encoded::encode(#binding, out);));
        decodes.push(quote!(#member: Encoded::decode(input)));
        types.push(quote!(declarations.field::<#kind>(#name)));
    }
    Ok(FieldCode {
        pattern: quote!({ #(#patterns,)* .. }),
        encode: quote!(#(#encodes)*),
        decode: quote!({ #(#decodes),* }),
        typescript: quote!(vec![#(#types),*]),
    })
}

fn implement(name: &Ident, encode: TokenStream, decode: TokenStream, typescript: TokenStream) -> TokenStream {
    quote! {
        const _: () = {
            use crate::base::encoding::Encoded;

            #[automatically_derived]
            impl Encoded for #name {
                fn encode(&self, out: &mut Vec<u8>) { #encode }

                fn decode(input: &mut &[u8]) -> Self { #decode }

                #[cfg(test)]
                fn typescript(
                    declarations: &mut crate::base::typescript::Declarations,
                ) -> crate::base::typescript::Type { #typescript }
            }
        };
    }
}

fn derive_struct(name: &Ident, fields: &Fields) -> Result<TokenStream> {
    let FieldCode { pattern, encode, decode, typescript } = field_code(fields)?;
    let typescript = match fields {
        Fields::Unnamed(wrapped) => {
            let kind = &wrapped.unnamed[0].ty;
            quote!(<#kind as Encoded>::typescript(declarations))
        }
        _ => quote!(let fields = #typescript; declarations.record(stringify!(#name), fields)),
    };
    Ok(implement(name, quote!(let Self #pattern = self; #encode), quote!(Self #decode), typescript))
}

fn derive_names(input: &DeriveInput, data: &DataEnum) -> Result<TokenStream> {
    if let Some(variant) = data.variants.iter().find(|each| each.discriminant.is_some()) {
        return Err(Error::new_spanned(
            variant,
            "a variant is encoded as its position, and can have no number",
        ));
    }
    let spell = match option(&input.attrs, &["lowercase", "uppercase"])? {
        Some("lowercase") => str::to_lowercase,
        Some(_) => str::to_shouty_snake_case,
        None => str::to_lower_camel_case,
    };
    let name = &input.ident;
    let variants: Vec<_> = data.variants.iter().map(|variant| &variant.ident).collect();
    let texts: Vec<_> = variants.iter().map(|variant| spell(&variant.to_string())).collect();
    let implementation = implement(
        name,
        quote!((*self as usize).encode(out)),
        quote!(const ALL: &[#name] = &[#(#name::#variants),*]; ALL[usize::decode(input)]),
        quote!(declarations.names(stringify!(#name), &[#(#texts),*])),
    );
    Ok(quote! {
        #implementation

        impl #name {
            /// Its name in JavaScript.
            #[allow(dead_code, reason = "not every enum needs it")]
            pub fn name(self) -> &'static str {
                const NAMES: &[&str] = &[#(#texts),*];
                NAMES[self as usize]
            }
        }
    })
}

fn derive_union(name: &Ident, data: &DataEnum) -> Result<TokenStream> {
    let (mut encodes, mut decodes, mut types) = (vec![], vec![], vec![]);
    for (tag, variant) in data.variants.iter().enumerate() {
        let FieldCode { pattern, encode, decode, typescript } = field_code(&variant.fields)?;
        let variant = &variant.ident;
        encodes.push(quote!(Self::#variant #pattern => { #tag.encode(out); #encode }));
        decodes.push(quote!(#tag => Self::#variant #decode,));
        types.push(quote!((stringify!(#variant), #typescript)));
    }
    Ok(implement(
        name,
        quote!(match self { #(#encodes)* }),
        quote!(match usize::decode(input) { #(#decodes)* _ => unreachable!() }),
        quote!(let variants = vec![#(#types),*]; declarations.union(stringify!(#name), variants)),
    ))
}
