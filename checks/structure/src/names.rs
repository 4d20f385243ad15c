//! Follows a path through imports and re-exports to its *target*, the thing that it names.

use crate::source::{Crate, Segments};

pub enum Target<'a> {
    Module(Segments),
    /// With the file that defines it.
    Item(&'a str),
    /// A path into another crate, or a local name.
    Outside(Segments),
}

/// There can be several, since `cfg`s and namespaces let things share a name.
pub fn resolve<'a>(source: &'a Crate, module: &[String], path: &[String]) -> Vec<Target<'a>> {
    follow(source, module, path, &mut Vec::new())
}

/// `trail` has the names that are being looked up, each after its module, so that none loops.
fn follow<'a>(
    source: &'a Crate,
    module: &[String],
    path: &[String],
    trail: &mut Vec<Segments>,
) -> Vec<Target<'a>> {
    let mut module = module.to_vec();
    for (at, name) in path.iter().enumerate() {
        let rest = &path[at + 1..];
        let mut found = match name.as_str() {
            "crate" => vec![Target::Module(Vec::new())],
            "self" => vec![Target::Module(module.clone())],
            "super" => vec![Target::Module(module[..module.len().saturating_sub(1)].to_vec())],
            _ => look_up(source, &module, name, trail),
        };
        if found.is_empty() {
            // Within a module of the crate, a name that is not found is one that a macro defines.
            found.push(match at {
                0 => Target::Outside(vec![name.clone()]),
                _ => Target::Item(&source.modules[&module].file),
            });
        }
        match found.iter().find(|target| matches!(target, Target::Module(_))) {
            Some(Target::Module(inner)) if !rest.is_empty() => module = inner.clone(),
            _ => {
                for target in &mut found {
                    if let Target::Outside(path) = target {
                        path.extend_from_slice(rest);
                    }
                }
                return found;
            }
        }
    }
    Vec::new()
}

fn look_up<'a>(
    source: &'a Crate,
    module: &[String],
    name: &str,
    trail: &mut Vec<Segments>,
) -> Vec<Target<'a>> {
    let (scope, child) = (&source.modules[module], [module, &[name.into()]].concat());
    let items = scope.items.iter().filter(|(item, _)| item == name);
    let mut found: Vec<_> = items.map(|(_, file)| Target::Item(file)).collect();
    if source.modules.contains_key(&child) {
        found.push(Target::Module(child.clone()));
    }
    if trail.contains(&child) {
        return found;
    }
    trail.push(child);
    let imports = |name| scope.imports.iter().filter(move |it| it.0 == name).map(|it| &it.1);
    for path in imports(name) {
        found.extend(follow(source, module, path, trail));
    }
    if found.is_empty() {
        for glob in imports("*") {
            for target in follow(source, module, glob, trail) {
                if let Target::Module(inner) = target {
                    found.extend(look_up(source, &inner, name, trail));
                }
            }
        }
    }
    trail.pop();
    found
}
