//! Which files hold credentials.

use std::path::Path;

use crate::files::{extension, is_program_source, name};
use crate::places::Places;
use crate::policy::{Policy, last_match};
use crate::snapshot::Snapshot;
use crate::text::among;

const SECRET_NAMES: &str = ".env .envrc .netrc _netrc .npmrc .pypirc .pgpass .git-credentials .vault-token .my.cnf \
    .s3cfg .boto .dev.vars id_rsa id_dsa id_ecdsa id_ed25519 id_ecdsa_sk id_ed25519_sk credentials.json \
    .credentials.json application_default_credentials.json service-account.json service_account.json \
    credentials.tfrc.json kubeconfig";
const SECRET_PATHS: &str = ".aws/credentials .docker/config.json .kube/config .cargo/credentials .cargo/credentials.toml \
    .gem/credentials gh/hosts.yml .codex/auth.json .grok/auth.json opencode/auth.json harness/auth.json \
    .gemini/oauth_creds.json gcloud/credentials.db gcloud/access_tokens.db .azure/msal_token_cache.json";
const KEY_STORES: &str = "p12 pfx jks keystore ppk";
const EXAMPLE_WORDS: &str = "example examples sample template tmpl tpl dist default defaults schema";

/// How sure the name makes it that a file is secret.
#[derive(PartialEq)]
pub(crate) enum Secrecy {
    None,
    /// Only if its text has one of these: a `.pem` may be a certificate, an `.npmrc` only settings.
    IfItHas(&'static [&'static str]),
    Sure,
}

pub(crate) fn secrecy(path: &Path) -> Secrecy {
    let (name, extension) = (name(path), extension(path));
    let parent = path.parent().map(self::name).unwrap_or_default();
    let is_example = name.split(['.', '-', '_']).any(|word| among(word, EXAMPLE_WORDS))
        && !name.ends_with("credentials.json");
    match name.as_str() {
        _ if is_example || extension == "pub" || is_program_source(path) => Secrecy::None,
        ".npmrc" => Secrecy::IfItHas(&["_auth", "_password"]),
        ".envrc" => Secrecy::IfItHas(&["KEY", "TOKEN", "SECRET", "PASSWORD"]),
        _ if name.starts_with(".env.") || extension == "env" || among(&extension, KEY_STORES) => {
            Secrecy::Sure
        }
        _ if among(&name, SECRET_NAMES) || among(&format!("{parent}/{name}"), SECRET_PATHS) => Secrecy::Sure,
        _ if among(&extension, "pem key p8") || parent == ".ssh" || name.starts_with("id_") => {
            match name.as_str() {
                "master.key" => Secrecy::Sure,
                _ => Secrecy::IfItHas(&["PRIVATE KEY"]),
            }
        }
        _ => Secrecy::None,
    }
}

fn secrecy_under(policy: &Policy, places: &Places, path: &Path) -> Secrecy {
    match last_match(&policy.secrets, places, path) {
        Some(true) => Secrecy::Sure,
        Some(false) => Secrecy::None,
        None => secrecy(path),
    }
}

/// Judges by the name alone, so that a search need only ask the gate about few of its files.
pub fn may_be_secret(policy: &Policy, places: &Places, path: &Path) -> bool {
    secrecy_under(policy, places, path) != Secrecy::None
}

pub(crate) fn is_secret(snapshot: &Snapshot, path: &Path) -> bool {
    is_secret_by(snapshot, path, path)
}

/// For a link, whose name may say more than its target's does.
pub(crate) fn is_secret_by(snapshot: &Snapshot, name: &Path, real: &Path) -> bool {
    match secrecy_under(snapshot.policy, snapshot.places, name) {
        Secrecy::None => false,
        Secrecy::Sure => snapshot.facts.is_file(real),
        Secrecy::IfItHas(marks) => {
            snapshot.facts.text(real).is_some_and(|text| marks.iter().any(|it| text.contains(it)))
        }
    }
}
