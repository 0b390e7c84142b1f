//! What views share with each other, and what a snapshot keeps of the one before.

use std::sync::Arc;

use proptest::prelude::*;
use serde_json::{Value, json};
use toolcrib_engine::{Catalog, Mask, Naming, Snapshot, SourceSettings, Tool, ToolSpec, View};
use toolcrib_policy::{ApprovalMode, Client, Effect, Grant, Selection, ToolsetEntry};

use crate::fixture::FakeSource;

fn catalog<'a>(ids: impl IntoIterator<Item = &'a str>) -> Catalog {
    let tool = |id: &str| {
        let (source, name) = id.split_once('.').unwrap();
        let spec = ToolSpec {
            name: name.to_owned(),
            definition: json!({"name": name, "description": id}).into(),
            effect: Some(Effect::Read),
            tags: Vec::new(),
            source: Arc::<FakeSource>::default(),
        };
        Arc::new(Tool::new(&Arc::new(SourceSettings::new(source)), spec, None))
    };
    ids.into_iter().map(tool).collect()
}

fn granted(name: &str, ids: &[&str]) -> (Client, Naming) {
    let entries: Vec<_> = ids.iter().map(|id| ToolsetEntry::new(*id, true)).collect();
    let grant = Grant::Toolsets([Arc::new(Selection::new(name, &entries))].into());
    (Client::new(name, grant, ApprovalMode::Prompt), Naming::default())
}

fn listed(view: &View) -> Value {
    let list = futures_util::FutureExt::now_or_never(view.list(None)).unwrap();
    serde_json::from_slice(&list.pieces().collect::<Vec<_>>().concat()).unwrap()
}

#[tokio::test]
async fn the_lists_of_different_grants_share_their_bytes() {
    let clients = [granted("all", &["*"]), granted("some", &["a.x", "a.y"])];
    let snapshot =
        Snapshot::new(catalog(["a.x", "a.y", "a.z"]), clients, Vec::new(), Arc::default());
    let mut starts = Vec::new();
    for client in ["all", "some"] {
        let list = snapshot.access(client).unwrap().view.list(None).await;
        let [_, tools, _] = &list.pieces().collect::<Vec<_>>()[..] else {
            panic!("it is not one run")
        };
        starts.push(tools.as_ptr());
    }
    assert_eq!(starts[0], starts[1]);
}

#[test]
fn an_edit_keeps_the_views_that_it_does_not_change() {
    let (tools, mask) = (catalog(["a.x", "a.secret-word"]), Arc::<Mask>::default());
    let [ada, bob] = [granted("ada", &["*"]), granted("bob", &["*"])];
    let first = Snapshot::new(tools.clone(), [ada.clone(), bob], Vec::new(), mask.clone());
    let view = |snapshot: &Snapshot, name| snapshot.access(name).unwrap().view.clone();
    listed(&view(&first, "ada"));

    let clients = [ada.clone(), granted("bob", &["a.x"])];
    let second = first.followed_by(Catalog::joined([tools.clone()]), clients, Vec::new(), mask);
    let is_kept = |name| Arc::ptr_eq(&view(&first, name), &view(&second, name));
    assert_eq!(["ada", "bob"].map(is_kept), [true, false]);

    let mask = Arc::new(Mask::new(["secret-word"]).unwrap());
    let third = second.followed_by(tools, [ada], Vec::new(), mask);
    assert_eq!(listed(&view(&third, "ada"))[0]["description"], "a.[masked]");
}

proptest! {
    #[test]
    fn tools_that_are_not_granted_change_no_name(
        tools in prop::collection::btree_map(r"(a|a_|a-b)\.([_./]{1,2}|x{44}[a_./]{0,2})", any::<bool>(), 0..20),
        prefix: bool,
    ) {
        let own: Vec<_> = tools.iter().filter(|(_, is_granted)| **is_granted).map(|(id, _)| &**id).collect();
        let client = (granted("ada", &own).0, Naming { dotted: false, prefix });
        let view_of = |catalog| {
            let snapshot = Snapshot::new(catalog, [client.clone()], Vec::new(), Arc::default());
            snapshot.access("ada").unwrap().view.clone()
        };
        let among_others = view_of(catalog(tools.keys().map(String::as_str)));
        let list = listed(&among_others);
        prop_assert_eq!(&list, &listed(&view_of(catalog(own.iter().copied()))));
        let routed = list.as_array().unwrap().iter().map(|tool| {
            among_others.find(tool["name"].as_str().unwrap()).unwrap().id().as_str()
        });
        prop_assert_eq!(routed.collect::<Vec<_>>(), own);
    }
}
