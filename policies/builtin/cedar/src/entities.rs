//! The entities in the operator's data.
//!
//! Each call adds its own principal, and changing Cedar's store takes time for each entity in it.
//! So a call gets a small store of its own, with only the entities that the policies can reach.

use std::collections::{BTreeMap, HashMap, HashSet};

use callward_languages::pointer;
use callward_policy::{ConfigError, Error};
use cedar_policy::{Entities, Entity, EntityTypeName, EntityUid, EvalResult};
use cedar_policy_core::ast;
use serde_json::value::RawValue;

use crate::request::Parties;
use crate::rules::Rules;

const FORMAT_HELP: &str = r#"Cedar takes only lists of entities, such as [{"uid": {"type": "User", "id": "a"}, "attrs": {}, "parents": []}]"#;

pub(crate) struct Store {
    /// Each of them knows all of its ancestors.
    all: Entities,
    /// The entities that each one's attributes and tags lead to.
    links: HashMap<EntityUid, Vec<EntityUid>>,
    /// Those that the policies name.
    named: Vec<EntityUid>,
}

impl Store {
    pub(crate) fn new(
        config: &BTreeMap<String, Box<RawValue>>,
        rules: &Rules,
    ) -> Result<Self, ConfigError> {
        let mut all = Entities::empty();
        for (key, json) in config {
            all = all
                .add_entities_from_json_str(json.get(), None)
                .map_err(|error| {
                    let message = format!("these are not entities: {}", root_cause(&error));
                    ConfigError::new(message)
                        .at(&pointer(&["config", key]))
                        .help(FORMAT_HELP)
                })?;
        }
        let mut links = HashMap::new();
        for entity in all.iter() {
            let mut linked = Vec::new();
            for (_, value) in entity.attrs().chain(entity.tags()) {
                add_links(
                    &value.map_err(|error| ConfigError::new(error.to_string()))?,
                    &mut linked,
                );
            }
            if !linked.is_empty() {
                links.insert(entity.uid(), linked);
            }
        }
        let named = rules.each().flat_map(|rule| rule.policy.entity_literals());
        let named: HashSet<_> = named.filter(|uid| all.get(uid).is_some()).collect();
        Ok(Self {
            named: named.into_iter().collect(),
            all,
            links,
        })
    }

    /// The types of the entities, and of their ancestors.
    pub(crate) fn types(&self) -> HashSet<EntityTypeName> {
        let mut types = HashSet::new();
        for entity in self.all.iter() {
            let uid = entity.uid();
            let ancestors = self.all.ancestors(&uid).into_iter().flatten();
            let linked = self.links.get(&uid).into_iter().flatten();
            types.extend(
                ancestors
                    .chain(linked)
                    .chain([&uid])
                    .map(|each| each.type_name().clone()),
            );
        }
        types
    }

    /// The principal as a member of its groups, and all else that a policy can look up.
    pub(crate) fn reachable_from(&self, parties: &Parties) -> Result<Entities, Error> {
        let mut entities = vec![self.principal(parties)];
        let mut seen = HashSet::from([&parties.principal]);
        let mut waiting = vec![&parties.action, &parties.resource];
        waiting.extend(self.named.iter().chain(&parties.groups));
        waiting.extend(self.links.get(&parties.principal).into_iter().flatten());
        while let Some(uid) = waiting.pop() {
            if seen.insert(uid) {
                entities.extend(self.all.get(uid).cloned());
                waiting.extend(self.links.get(uid).into_iter().flatten());
            }
        }
        Ok(Entities::from_entities(entities, None)?)
    }

    /// The groups add to what the data says of the principal.
    fn principal(&self, parties: &Parties) -> Entity {
        let Some(listed) = self.all.get(&parties.principal) else {
            let groups = parties.groups.iter().cloned().collect();
            return Entity::new_no_attrs(parties.principal.clone(), groups);
        };
        let mut entity: ast::Entity = listed.as_ref().clone();
        for group in &parties.groups {
            entity.add_parent(group.clone().into());
        }
        entity.into()
    }
}

/// An entity in a set is left out. Cedar cannot take one out of a set, and so never looks it up.
fn add_links(value: &EvalResult, links: &mut Vec<EntityUid>) {
    match value {
        EvalResult::EntityUid(uid) => links.push(uid.clone()),
        EvalResult::Record(record) => {
            for (_, field) in record.iter() {
                add_links(field, links);
            }
        }
        _ => {}
    }
}

fn root_cause(error: &dyn std::error::Error) -> String {
    match error.source() {
        Some(cause) => root_cause(cause),
        None => error.to_string(),
    }
}
