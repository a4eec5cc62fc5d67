//! The attributes that declare core methods.
//!
//! A method's signature is its declaration: arity, conversions, the frozen check and registration follow from it.
//!
//! ```text
//! #[ruby_class("Array")]
//! impl Access {
//!     #[method(alias = "append")]
//!     fn push(vm: &Vm, this: Unfrozen<Array>, objects: Rest<'_>) -> Array { ... }
//!
//!     #[method("empty?", intrinsic = ArrayEmpty)]
//!     fn is_empty(this: Array) -> bool { ... }
//! }
//! ```
//!
//! This declares a unit struct `Access`, with `Access::define(vm)`. The class or module must exist by then.
//!
//! | Parameter | Meaning |
//! |---|---|
//! | `vm: &Vm` | Optional, first |
//! | `this: T` | The receiver; may be left out |
//! | `T` | A required argument, converted by `FromValue` |
//! | `Option<T>` | An optional argument |
//! | `Rest<'_>` | The remaining arguments |
//! | `Keywords` | The keyword arguments; without it they arrive as a last Hash |
//! | `Block` | The block |
//! | `&Args<'_>` | Everything that follows the required arguments, untouched, for forwarding |
//!
//! | Option | Meaning |
//! |---|---|
//! | `"name"` | The Ruby name, where it is not the function's |
//! | `alias = "name"` | One more name; may be repeated |
//! | `singleton`, `private`, `module_function` | Where the method goes |
//! | `hidden` | Left out of backtraces |
//! | `intrinsic = Name` | The `Intrinsic` that compiled code may use in its place |
#![forbid(unsafe_code)]

use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::{FnArg, Ident, ImplItem, ImplItemFn, ItemImpl, LitStr, Meta, Pat, Token, Type, parse_macro_input};

#[proc_macro_attribute]
pub fn ruby_class(path: TokenStream, item: TokenStream) -> TokenStream {
    let (path, item) = (parse_macro_input!(path as LitStr), parse_macro_input!(item as ItemImpl));
    expand(&path, item).unwrap_or_else(syn::Error::into_compile_error).into()
}

fn expand(path: &LitStr, mut item: ItemImpl) -> syn::Result<Tokens> {
    let owner = item.self_ty.clone();
    let mut entries = Vec::new();
    for member in &mut item.items {
        let ImplItem::Fn(function) = member else { continue };
        if let Some(index) = function.attrs.iter().position(|attribute| attribute.path().is_ident("method")) {
            let attribute = function.attrs.remove(index);
            let options = match attribute.meta {
                Meta::Path(_) => Options::default(),
                _ => attribute.parse_args_with(Options::parse)?,
            };
            entries.push(entry(&owner, function, options)?);
        }
    }
    Ok(quote! {
        pub(crate) struct #owner;
        #item
        impl #owner {
            pub(crate) const METHODS: &'static [::jacinth_runtime::NativeMethod] = &[#(#entries),*];

            pub(crate) fn define(vm: &::jacinth_runtime::Vm) {
                vm.module_at(#path).define_natives(vm, Self::METHODS);
            }
        }
    })
}

#[derive(Default)]
struct Options {
    name: Option<String>,
    aliases: Vec<String>,
    placement: Option<Ident>,
    intrinsic: Option<Ident>,
    hidden: bool,
}

impl Options {
    fn parse(input: ParseStream<'_>) -> syn::Result<Options> {
        let mut options = Options::default();
        while !input.is_empty() {
            if input.peek(LitStr) {
                options.name = Some(input.parse::<LitStr>()?.value());
            } else {
                let key: Ident = input.parse()?;
                input.parse::<Option<Token![=]>>()?;
                match key.to_string().as_str() {
                    "alias" => options.aliases.push(input.parse::<LitStr>()?.value()),
                    "intrinsic" => options.intrinsic = Some(input.parse()?),
                    "hidden" => options.hidden = true,
                    "singleton" => options.placement = Some(format_ident!("Singleton")),
                    "private" => options.placement = Some(format_ident!("Private")),
                    "module_function" => options.placement = Some(format_ident!("ModuleFunction")),
                    _ => return Err(syn::Error::new(key.span(), "unknown option")),
                }
            }
            input.parse::<Option<Token![,]>>()?;
        }
        Ok(options)
    }
}

/// The last name in a type's path, behind any reference.
fn head(kind: &Type) -> String {
    match kind {
        Type::Reference(reference) => head(&reference.elem),
        Type::Path(path) => path.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default(),
        _ => String::new(),
    }
}

fn entry(owner: &Type, function: &ImplItemFn, options: Options) -> syn::Result<Tokens> {
    let runtime = quote!(::jacinth_runtime);
    let (mut required, mut optional, mut rest) = (0usize, 0usize, false);
    let mut split = quote!(let values = args.values(););
    let mut arguments = Vec::new();
    for input in &function.sig.inputs {
        let FnArg::Typed(input) = input else { return Err(syn::Error::new_spanned(input, "write `this`, not `self`")) };
        let is_receiver = matches!(&*input.pat, Pat::Ident(name) if name.ident == "this" || name.ident == "_this");
        let index = required + optional;
        arguments.push(match head(&input.ty).as_str() {
            _ if is_receiver => quote!(#runtime::FromValue::from_value(vm, this)?),
            "Vm" => quote!(vm),
            "Block" => quote!(args.block),
            "Keywords" => {
                split = quote!(let (values, keywords) = args.split_keywords(););
                quote!(keywords)
            }
            "Rest" => {
                rest = true;
                quote!(values.get(#index..).unwrap_or_default())
            }
            "Args" => {
                rest = true;
                quote!(&args.skip(#index))
            }
            "Option" => {
                optional += 1;
                quote!(#runtime::optional_argument(vm, values, #index)?)
            }
            _ if optional > 0 || rest => return Err(syn::Error::new_spanned(input, "required arguments come first")),
            _ => {
                required += 1;
                quote!(#runtime::FromValue::from_value(vm, values[#index])?)
            }
        });
    }

    let ident = &function.sig.ident;
    let Options { name, aliases, placement, intrinsic, hidden } = options;
    let name = name.unwrap_or_else(|| ident.unraw().to_string());
    let placement = placement.unwrap_or_else(|| format_ident!("Public"));
    let intrinsic = intrinsic.unwrap_or_else(|| format_ident!("None"));
    let is_f64 = |kind: &Type| head(kind) == "f64";
    let takes_f64 = |input: &FnArg| matches!(input, FnArg::Typed(input) if is_f64(&input.ty));
    let is_real = required == 1
        && function.sig.inputs.len() == 1
        && function.sig.inputs.iter().all(takes_f64)
        && matches!(&function.sig.output, syn::ReturnType::Type(_, kind) if is_f64(kind));
    let real = if is_real { quote!(Some(#owner::#ident)) } else { quote!(None) };
    let maximum = if rest { usize::MAX } else { required + optional };
    Ok(quote! {
        #runtime::NativeMethod {
            name: #name,
            aliases: &[#(#aliases),*],
            placement: #runtime::Placement::#placement,
            intrinsic: #runtime::Intrinsic::#intrinsic,
            real: #real,
            hidden: #hidden,
            minimum: #required,
            maximum: #maximum,
            function: {
                #[allow(unused_variables)]
                extern "C" fn call(
                    vm: &#runtime::Vm,
                    this: #runtime::Value,
                    args: &#runtime::Args<'_>,
                ) -> #runtime::Result<#runtime::Value> {
                    vm.contain_panic(|| {
                        #split
                        vm.check_arity(values.len(), #required, #maximum)?;
                        #runtime::IntoResult::into_result(#owner::#ident(#(#arguments),*), vm)
                    })
                }
                call
            },
        }
    })
}
