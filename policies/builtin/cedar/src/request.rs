//! Says who calls which tool of which server, as Cedar's entities.

use callward_policy::{Error, Event};
use cedar_policy::{EntityId, EntityTypeName, EntityUid};
use serde::Deserialize;

/// The types of the entities that callward makes.
pub(crate) struct Types {
    pub(crate) user: EntityTypeName,
    pub(crate) group: EntityTypeName,
    pub(crate) action: EntityTypeName,
    pub(crate) server: EntityTypeName,
}

impl Types {
    pub(crate) fn new() -> Result<Self, Error> {
        Ok(Self {
            user: "User".parse()?,
            group: "Group".parse()?,
            action: "Action".parse()?,
            server: "Server".parse()?,
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Actor {
    run_as: String,
    client_id: String,
}

pub(crate) struct Parties {
    pub(crate) principal: EntityUid,
    pub(crate) groups: Vec<EntityUid>,
    pub(crate) action: EntityUid,
    pub(crate) resource: EntityUid,
}

impl Parties {
    /// Fails if `actor.groups` is not a list of strings, since a `forbid` would then miss a group.
    pub(crate) fn of(event: &Event, types: &Types) -> Result<Self, Error> {
        let tool = event.tool().ok_or("Cedar judges only tool calls")?;
        let actor: Actor = event.get("/context/actor")?.unwrap_or_default();
        let groups: Vec<String> = event.get("/context/actor/groups")?.unwrap_or_default();
        let name = if actor.run_as.is_empty() {
            &actor.client_id
        } else {
            &actor.run_as
        };
        Ok(Self {
            principal: uid(&types.user, name),
            groups: groups
                .iter()
                .map(|group| uid(&types.group, group))
                .collect(),
            action: uid(&types.action, &tool.name),
            resource: uid(&types.server, &tool.server),
        })
    }
}

/// The name is never parsed, so no character in it has a meaning.
fn uid(kind: &EntityTypeName, name: &str) -> EntityUid {
    EntityUid::from_type_name_and_id(kind.clone(), EntityId::new(name))
}
