//! Reads a crate's files into its modules and its mentions.
//!
//! A *mention* is a path in code, in a macro's tokens or in a private `use`. A *twin* is a file
//! that `#[cfg_attr(…, path = "…")]` puts in a module's place. Test modules are left out, and other
//! `cfg`s count as true. Macros are not expanded, and a function's items count as its module's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, mem};

use proc_macro2::{Spacing, TokenStream, TokenTree};
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, Item, Lit, Meta, Token, Type, UseTree, Visibility};

/// The segments of a path. Those of a module start at the crate's root, which has none.
pub type Segments = Vec<String>;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Real,
    Twins,
}

#[derive(Default)]
pub struct Crate {
    /// The module of each file, by the file's path under `src`.
    pub files: BTreeMap<String, Segments>,
    pub modules: BTreeMap<Segments, Module>,
    pub mentions: Vec<Mention>,
}

#[derive(Default)]
pub struct Module {
    pub file: String,
    /// Each name with the file that defines it, which is another only for an exported macro.
    pub items: Vec<(String, String)>,
    /// Each name with its path. A glob is named `*`.
    pub imports: Vec<(String, Segments)>,
}

pub struct Mention {
    pub module: Segments,
    pub line: usize,
    pub path: Segments,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Code,
    Import,
    /// The type of an inherent `impl`.
    Impl,
}

impl Crate {
    pub fn read(src: &Path, mode: Mode) -> Result<Self, String> {
        let (found, module, file, folder, error) = Default::default();
        let mut reader = Reader { src, mode, found, module, file, folder, error };
        reader.read_file(Path::new("lib.rs"), PathBuf::new());
        reader.error.map_or(Ok(reader.found), Err)
    }
}

struct Reader<'a> {
    src: &'a Path,
    mode: Mode,
    found: Crate,
    module: Segments,
    file: String,
    /// Where the files of the module's children are.
    folder: PathBuf,
    error: Option<String>,
}

impl Reader<'_> {
    fn read_file(&mut self, path: &Path, folder: PathBuf) {
        let text = fs::read_to_string(self.src.join(path)).map_err(|error| error.to_string());
        let syntax = text.and_then(|text| syn::parse_file(&text).map_err(|it| it.to_string()));
        let outer = mem::replace(&mut self.file, path.to_string_lossy().replace('\\', "/"));
        self.found.files.insert(self.file.clone(), self.module.clone());
        match syntax {
            Ok(syntax) => self.read_items(&syntax.items, folder),
            Err(error) => self.error = Some(format!("{}: {error}", self.file)),
        }
        self.file = outer;
    }

    fn read_items(&mut self, items: &[Item], folder: PathBuf) {
        self.current().file = self.file.clone();
        let outer = mem::replace(&mut self.folder, folder);
        for item in items {
            self.visit_item(item);
        }
        self.folder = outer;
    }

    fn current(&mut self) -> &mut Module {
        self.found.modules.entry(self.module.clone()).or_default()
    }

    fn mention(&mut self, path: Segments, at: &syn::Ident, role: Role) {
        let line = at.span().start().line;
        self.found.mentions.push(Mention { module: self.module.clone(), line, path, role });
    }

    fn mention_path(&mut self, path: &syn::Path, role: Role) {
        let segments = path.segments.iter().map(|segment| segment.ident.to_string());
        self.mention(segments.collect(), &path.segments[0].ident, role);
    }

    fn import(&mut self, tree: &UseTree, mut path: Segments, is_private: bool) {
        let (last, name) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.import(&step.tree, path, is_private);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|it| self.import(it, path.clone(), is_private));
            }
            UseTree::Glob(glob) => {
                (syn::Ident::new("self", glob.star_token.span), Some("*".into()))
            }
            UseTree::Name(name) => (name.ident.clone(), None),
            UseTree::Rename(rename) => (rename.ident.clone(), Some(rename.rename.to_string())),
        };
        if last != "self" {
            path.push(last.to_string());
        }
        let name = name.or_else(|| path.last().cloned()).unwrap_or_default();
        self.current().imports.push((name, path.clone()));
        if is_private {
            self.mention(path, &last, Role::Import);
        }
    }

    fn scan(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let mut rest = &tokens[..];
        // After `$` comes `crate` or a macro's variable, and after one `.` a field or a method.
        let (mut after_dollar, mut dots) = (false, 0);
        while let [token, tail @ ..] = rest {
            rest = tail;
            match token {
                TokenTree::Group(group) => self.scan(group.stream()),
                TokenTree::Ident(first) => {
                    let mut path = vec![first.to_string()];
                    while let [
                        TokenTree::Punct(a),
                        TokenTree::Punct(b),
                        TokenTree::Ident(next),
                        tail @ ..,
                    ] = rest
                        && (a.as_char(), a.spacing(), b.as_char()) == (':', Spacing::Joint, ':')
                    {
                        path.push(next.to_string());
                        rest = tail;
                    }
                    if !after_dollar && dots != 1 {
                        self.mention(path, first, Role::Code);
                    }
                }
                _ => {}
            }
            let is = |sign| matches!(token, TokenTree::Punct(it) if it.as_char() == sign);
            (after_dollar, dots) = (is('$'), if is('.') { dots + 1 } else { 0 });
        }
    }

    /// The file that an attribute names for a module.
    fn chosen_file(&self, attribute: &Attribute) -> Option<String> {
        let metas = match attribute.path().is_ident("cfg_attr") && self.mode == Mode::Twins {
            true => arguments(&attribute.meta),
            false => vec![attribute.meta.clone()],
        };
        metas.iter().find_map(|meta| {
            let pair = meta.require_name_value().ok().filter(|it| it.path.is_ident("path"))?;
            let Expr::Lit(syn::ExprLit { lit: Lit::Str(file), .. }) = &pair.value else {
                return None;
            };
            Some(file.value())
        })
    }
}

impl Visit<'_> for Reader<'_> {
    fn visit_item(&mut self, item: &Item) {
        let name = match item {
            Item::Const(it) => Some(&it.ident),
            Item::Enum(it) => Some(&it.ident),
            Item::Fn(it) => Some(&it.sig.ident),
            Item::Macro(it) => it.ident.as_ref(),
            Item::Static(it) => Some(&it.ident),
            Item::Struct(it) => Some(&it.ident),
            Item::Trait(it) => Some(&it.ident),
            Item::Type(it) => Some(&it.ident),
            Item::Union(it) => Some(&it.ident),
            _ => None,
        };
        if let Some(name) = name {
            let is_export = |attribute: &Attribute| attribute.path().is_ident("macro_export");
            let is_at_root = matches!(item, Item::Macro(it) if it.attrs.iter().any(is_export));
            let module = if is_at_root { Vec::new() } else { self.module.clone() };
            let items = &mut self.found.modules.entry(module).or_default().items;
            items.push((name.to_string(), self.file.clone()));
        }
        visit::visit_item(self, item);
    }

    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        let is_for_tests = |it: &Attribute| it.path().is_ident("cfg") && needs_test(&it.meta);
        if module.attrs.iter().any(is_for_tests) {
            return;
        }
        let name = module.ident.to_string();
        let folder = self.folder.join(name.trim_start_matches("r#"));
        self.module.push(name);
        if let Some((_, items)) = &module.content {
            self.read_items(items, folder);
        } else if let Some(file) = module.attrs.iter().find_map(|it| self.chosen_file(it)) {
            let file = Path::new(&self.file).with_file_name(file);
            self.read_file(&file, file.with_file_name(""));
        } else if self.src.join(&folder).join("mod.rs").exists() {
            self.read_file(&folder.join("mod.rs"), folder);
        } else {
            self.read_file(&folder.with_extension("rs"), folder);
        }
        self.module.pop();
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.import(&item.tree, Vec::new(), matches!(item.vis, Visibility::Inherited));
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        match (&item.trait_, &*item.self_ty) {
            (None, Type::Path(it)) => self.mention_path(&it.path, Role::Impl),
            (None, Type::TraitObject(object)) => {
                if let Some(syn::TypeParamBound::Trait(it)) = object.bounds.first() {
                    self.mention_path(&it.path, Role::Impl);
                }
            }
            _ => {}
        }
        visit::visit_item_impl(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mention_path(path, Role::Code);
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.scan(call.tokens.clone());
    }

    // Their paths import nothing.
    fn visit_attribute(&mut self, _: &Attribute) {}
    fn visit_visibility(&mut self, _: &Visibility) {}
}

/// Of `cfg(…)`, or of `all(…)` inside it.
fn needs_test(condition: &Meta) -> bool {
    let needs =
        |it: &Meta| it.path().is_ident("test") || (it.path().is_ident("all") && needs_test(it));
    arguments(condition).iter().any(needs)
}

fn arguments(meta: &Meta) -> Vec<Meta> {
    let parse = Punctuated::<Meta, Token![,]>::parse_terminated;
    meta.require_list().and_then(|list| list.parse_args_with(parse)).into_iter().flatten().collect()
}
