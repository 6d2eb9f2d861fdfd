//! What the user calls the place of an access: `cloud->height[i]`, where the IR has `cloud` and an offset.

use crate::facts::Facts;
use accc_ir::Polynomial;
use accc_ir::nest::{Access, Origin};
use accc_ir::types::{Shape, Type};

/// A member without its last subscripts, and those.
struct Member {
    path: String,
    subscripts: String,
}

impl Facts<'_> {
    /// The array or member that an access lies in.
    pub fn array_name(&self, access: &Access) -> String {
        self.member(access).map_or_else(|| self.nest.bases[access.base].name.clone(), |member| member.path)
    }

    pub fn place_name(&self, access: &Access) -> String {
        self.member(access).map_or_else(|| self.nest.describe(access), |member| member.path + &member.subscripts)
    }

    /// `None` unless the access lies in a struct whose type is known.
    fn member(&self, access: &Access) -> Option<Member> {
        let (region, base) = (self.region?, &self.nest.bases[access.base]);
        // A byte that lies in the right member, which the offset's constant need not: `height[i - 1]` starts before it.
        let anchor = access.member.map_or(access.offset.coefficient(&[]), |[first, _]| first);
        let mut walk = Walk { offset: access.offset.clone(), anchor, facts: self };
        let (mut ty, mut path, mut subscripts) = match base.origin {
            Origin::Object(id) => (&*region.variables[id].ty, base.name.clone(), String::new()),
            _ => {
                let element = region.pointer_type(self.nest, access.base)?.target()?;
                (element, base.name.clone(), walk.subscript(element)?)
            }
        };
        let mut is_pointer = !matches!(base.origin, Origin::Object(_));
        loop {
            match &ty.shape {
                Shape::Array { element, .. } => {
                    subscripts += &walk.subscript(element)?;
                    ty = element;
                }
                Shape::Record(fields) => {
                    let field = fields.iter().rfind(|field| field.offset as i64 <= walk.anchor && field.ty.size > 0)?;
                    walk.enter(&Polynomial::from(field.offset as i64));
                    ty = Some(&*field.ty).filter(|_| !field.internal)?;
                    if !field.name.is_empty() {
                        let link =
                            if is_pointer && subscripts == "[0]" { "->".into() } else { format!("{subscripts}.") };
                        path = if path == "this" { field.name.clone() } else { format!("{path}{link}{}", field.name) };
                        (subscripts, is_pointer) = (String::new(), false);
                    }
                }
                _ => return (path != base.name && walk.offset.is_zero()).then_some(Member { path, subscripts }),
            }
        }
    }
}

/// What is left of an offset on the way down through a type.
struct Walk<'a> {
    offset: Polynomial,
    anchor: i64,
    facts: &'a Facts<'a>,
}

impl Walk<'_> {
    fn enter(&mut self, bytes: &Polynomial) {
        self.offset = &self.offset - bytes;
        self.anchor -= bytes.coefficient(&[]);
    }

    fn subscript(&mut self, element: &Type) -> Option<String> {
        let size = i64::try_from(element.size).ok().filter(|&size| size > 0)?;
        let (mut index, _) = self.offset.divide(&size.into());
        if matches!(element.innermost().shape, Shape::Record(_)) {
            index = &index + &Polynomial::from(self.anchor.div_euclid(size) - index.coefficient(&[]));
        }
        self.enter(&(&index * &Polynomial::from(size)));
        Some(format!("[{}]", self.facts.nest.show(&index)))
    }
}
