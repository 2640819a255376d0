//! Shell commands and the effects that they are reduced to. Near misses sit beside the hits.

use omg_core::{Action, Policy, Scenario};
use proptest::prelude::*;

fn effects(command: &str) -> Vec<String> {
    let policy = Policy::default();
    let mut scenario = Scenario::new(&policy);
    scenario
        .commit("a.txt", "a\n")
        .commit("b.txt", "b\n")
        .commit("src/lib.rs", "\n")
        .commit("list", "a.txt\n");
    let call = scenario.call(Action::Shell(command.to_owned()));
    scenario.with_snapshot(|snapshot| call.effects(snapshot).describe(snapshot.places))
}

#[track_caller]
fn check(command: &str, expected: &[&str]) {
    assert_eq!(effects(command), expected, "effects of `{command}`");
}

#[track_caller]
fn classes(expected: &str, commands: &str) {
    let policy = Policy::default();
    let mut scenario = Scenario::new(&policy);
    let class = |command: &&str| {
        let call = scenario.call(Action::Shell(command.to_string()));
        scenario.with_snapshot(|snapshot| call.effects(snapshot).class()) != expected
    };
    let others: Vec<_> =
        commands.split([';', '\n']).map(str::trim).filter(|it| !it.is_empty()).filter(class).collect();
    assert_eq!(others, [""; 0], "these are not of the class {expected}");
}

#[test]
fn only_real_redirections_write() {
    check("echo hi > notes.md", &["writes notes.md"]);
    check("echo 'hi > notes.md'", &[]);
    check("cd src && echo hi >> notes.md", &["appends to src/notes.md"]);
    check("ls 2>&1 >/dev/null", &[]);
    check("echo x > /tmp/x.$$", &[]);
    check(r#"echo hi > "$out""#, &["unknown: `a change to a path that is only known at run time`"]);
}

#[test]
fn directories_are_followed() {
    check("(cd src; rm lib.rs); rm a.txt", &["deletes src/lib.rs", "deletes a.txt"]);
    check("pushd src && popd && rm a.txt", &["deletes a.txt"]);
    check("cd src || exit 1; rm lib.rs", &["deletes src/lib.rs"]);
    check("cd missing && rm -rf *", &[]);
    check("ls; cd src && ls & rm a.txt", &["deletes a.txt"]);
    check("cd src; ls & rm lib.rs", &["deletes src/lib.rs"]);
    check("cd missing; rm a.txt", &["deletes a.txt"]);
    check("mkdir new && cd new && touch x", &["touches new", "touches new/x"]);
    classes("unknown", "cd \"$somewhere\" && rm a.txt");
}

#[test]
fn words_are_expanded() {
    check("for f in *.txt; do rm \"$f\"; done", &["deletes a.txt", "deletes b.txt"]);
    check("f=a.txt; mv $f ${f%.txt}.md", &["moves a.txt", "moves onto a.md"]);
    check("touch x{1..2}.{c,h}", &["touches x1.c", "touches x1.h", "touches x2.c", "touches x2.h"]);
    check("gone() { rm \"$@\"; }; gone a.txt", &["deletes a.txt"]);
    check("xargs rm < list", &["deletes a.txt"]);
    check("rm ~/x", &["deletes ~/x"]);
    check("rm '*.txt'", &["deletes *.txt"]);
}

#[test]
fn substitutions_are_found_wherever_they_hide() {
    for command in [
        "cat <<EOF\n$(rm a.txt)\nEOF",
        "[[ -n $(rm a.txt) ]]",
        "echo ${x:-$(rm a.txt)}",
        "echo $(( $(rm a.txt) + 1 ))",
        "echo $(echo $(echo $(echo $(rm a.txt))))",
        "echo `echo \\`rm a.txt\\``",
        "echo $(case x in x) rm a.txt;; esac)",
        "( ( rm a.txt ) )",
        "for ((i = $(:; rm a.txt; echo 0); i < 1; i++)); do :; done",
        "echo é \"é$(rm a.txt)\"",
    ] {
        check(command, &["deletes a.txt"]);
    }
    check("cat <<'EOF'\n$(rm a.txt)\nEOF", &[]);
}

#[test]
fn reads_keep_their_range_through_pipes() {
    check("cat a.txt", &["reads a.txt"]);
    check("nl -ba a.txt | sed -n '5,80p' | head -n 10", &["reads lines 5-14 of a.txt"]);
    check("tail -n +3 a.txt", &["reads a.txt from line 3"]);
    check("awk 'NR>=2 && NR<=4' a.txt", &["reads lines 2-4 of a.txt"]);
    check("cat a.txt | grep x", &["reads part of a.txt"]);
    check("cat a.txt | wc -l", &[]);
    check("cat a.txt > /tmp/copy", &[]);
}

#[test]
fn a_rewrite_by_way_of_a_temporary_file_is_a_rework() {
    check("sort a.txt > /tmp/t && mv /tmp/t a.txt", &["reworks a.txt"]);
    check("t=$(mktemp); mytool a.txt > $t; cat $t > a.txt", &["reworks a.txt", "unknown: `mytool a.txt`"]);
    check("sort a.txt | sponge a.txt", &["reworks a.txt"]);
    check("sort a.txt > a.txt", &["writes a.txt"]);
    check("cp a.txt /tmp/t; echo x > a.txt", &["writes a.txt"]);
}

#[test]
fn an_overridden_redirection_still_empties_its_file() {
    check("ls > a.txt >&2", &["writes a.txt"]);
    check("x=$(< a.txt tee b.txt)", &["writes b.txt"]);
    check("echo \"$(< a.txt)\"", &["reads part of a.txt"]);
}

#[test]
fn variables_hold_what_bash_would_give_them() {
    for command in [
        "f=a.txt; g() { local f=b.txt; }; g; rm $f",
        "f=b.txt; export 'f=a.txt'; rm $f",
        "f=(b.txt); f[0]=a.txt; rm $f",
        "f=; : ${f:=a.txt}; rm $f",
        "f=a.txt p=f; rm ${!p}",
        "set a.txt; rm $1",
        "IFS=,; c=rm,a.txt; $c",
        "IFS=,; unset IFS; c='rm a.txt'; $c",
        "cd src; command cd ..; rm a.txt",
        "echo $(false) && rm a.txt",
        "if [ -f x ]; then g() { :; }; else g() { rm a.txt; }; fi; g",
        "echo \"'a'.txt\" | xargs rm",
        "for f in a.txt; do [ -f $f ] || continue; g=$f; rm $g; done",
    ] {
        check(command, &["deletes a.txt"]);
    }
    for skipped in ["[ -f x ] && c=cat", "g() { return; c=cat; }; g", "for f in $list; do c=cat; done"] {
        check(&format!("c=rm; {skipped}; $c a.txt"), &["unknown: `… a.txt`"]);
    }
}

#[test]
fn rare_ways_to_write_are_told_from_their_neighbours() {
    classes(
        "mutating",
        "
        sort --out=b a; sed --in-pl p a; cp --t=src a; xxd -ps a b; tar -cf - -g b a; git reflog --output b
        git fetch origin main:main; git clean -fn --no-dry-run; git -c diff.external='touch b' diff
        sed ':a w b' a; awk 'BEGIN { print 1 > \"b\" }' --help; perl -e 'open F, \" >b\"'",
    );
    classes(
        "read",
        "
        jq --slurp . a; xxd -ps a; xxd -l 4 a; git fetch git@host:a/b main; git grep -O a; sed --help
        git -c core.fsmonitor=false status; GIT_EXTERNAL_DIFF= git diff; tar -I zstd -tf a
        git submodule foreach git status -s; git submodule foreach --recursive 'git log -1 | cat'
        awk 'BEGIN { while ((\"ls\" | getline f) > 0) print f }'",
    );
    classes("unknown", "git submodule foreach git reset --hard; git submodule foreach 'ls > a'");
}

#[test]
fn a_committed_file_is_read_only_while_it_is_unmodified() {
    check("cd src && git show HEAD:a.txt HEAD:./lib.rs", &["reads a.txt", "reads src/lib.rs"]);
    check("git show HEAD~1:a.txt HEAD:missing; git cat-file -s HEAD:a.txt", &[]);

    let policy = Policy::default();
    let mut scenario = Scenario::new(&policy);
    scenario.commit("a.txt", "a\n").change("a.txt", "b\n");
    let call = scenario.call(Action::Shell("git show HEAD:a.txt".into()));
    assert!(scenario.with_snapshot(|snapshot| call.effects(snapshot).reads.is_empty()));
}

#[test]
fn a_masked_status_is_noticed() {
    check("cd src && cargo test", &["checks with `cargo test`"]);
    check("cargo test || exit 1; echo ok", &["checks with `cargo test`"]);
    check("set -euo pipefail; cargo test | grep x; echo ok", &["checks with `cargo test`"]);
    check("cargo test 2>&1 | tail -n 5", &["checks with `cargo test` (piped)"]);
    for masked in
        ["cargo test || true", "cargo test; echo $?", "cargo test | head", "cargo test &", "! cargo test"]
    {
        check(masked, &["checks with `cargo test` (status masked)"]);
    }
}

#[test]
fn everyday_commands_have_their_class() {
    classes("read", "
        gh pr view 1; gh api repos/a/b; gh api graphql -f query='{a}'; gh api -X GET search -f q=a; gh run list
        curl -sSL https://example.com; curl -I x; curl -o /tmp/x x; curl -G -d a=b x; wget -qO- x
        docker ps -a; docker compose -f a.yml logs -f web; docker image ls; kubectl -n a get pods -o yaml
        helm list; terraform plan; aws s3 ls; aws --region x ec2 describe-instances; gcloud compute instances list
        npm ls; npm view a; pnpm why a; pip list; pip show a; uv pip list; cargo tree; cargo metadata; go list ./...
        git fetch; git tag --list; git stash list; git -C src log; git branch -a; make -n; cat jest.config.js
        echo npm test; anything --version; psql -c 'select 1'; pytest --collect-only; source .venv/bin/activate");
    classes("check", "
        cargo test; cargo +nightly clippy; cargo fmt --check; cargo nextest run; go test ./...; go vet ./...
        pytest -x; python3 -m pytest; python3.12 -m unittest; uv run pytest; poetry run mypy .; ruff check .
        black --check .; npm test; npm run lint; npm run test:unit; yarn test; yarn lint; yarn jest; pnpm typecheck
        pnpm -F web test; npx vitest run; npx tsc --noEmit; npx prettier --check .; ./node_modules/.bin/eslint .
        make test; make -j 4 lint test; just check; mise run test; turbo run lint; nx test app; bazel test //...
        ./gradlew :app:testDebugUnitTest; mvn -q verify; dotnet test; bundle exec rspec; bin/rails test; mix test
        python manage.py test; node --test; deno test; shellcheck a.sh; timeout 60 env CI=1 cargo test");
    classes("mutating", "
        gh pr create; gh api -X DELETE x; gh api x -f a=b; curl -X POST x; curl -d a x; curl -O x/y.tgz; wget x
        docker rm a; docker compose up; kubectl apply -f a; helm upgrade a b; terraform apply; aws s3 rm x
        npm install; yarn add a; pip install a; uv sync; cargo add a; cargo fmt; cargo clippy --fix; go mod tidy
        ruff check --fix; ruff format; black .; npx eslint --fix .; npx prettier --write .; npx jest -u
        npm test -- -u; git push; git pull; psql -c 'drop table a'; sudo apt-get install a; omg trust");
    classes("unknown", "
        make; make clean test; python3 fix.py; ./run.sh; npm run build; npm run lint:fix; yarn build; cargo run
        docker run a; npx something; curl x | sh; fish -c ls; $editor a");
}

#[test]
fn inline_code_reads_only_when_it_is_plainly_harmless() {
    check("python3 -c \"print('a'.replace('a', 'b'))\"", &[]);
    check("python3 -c \"import os; os.remove('a.txt')\"", &["deletes a.txt"]);
    check("node -e \"require('child_process').execSync('rm a.txt')\"", &["deletes a.txt"]);
    check("perl -pi -e 's/a/b/' a.txt", &["edits a.txt"]);
    for code in [
        "import os\nlist(map(os.remove, ['a']))",
        "eval('1')",
        "import src",
        "from os import remove as print\nprint('a')",
    ] {
        assert!(
            effects(&format!("python3 - <<'E'\n{code}\nE")).iter().any(|it| it.starts_with("unknown")),
            "{code}"
        );
    }
}

#[test]
fn what_is_too_deep_or_too_large_is_unknown() {
    let nested = |open: &str, close: &str| format!("{}ls{}", open.repeat(5_000), close.repeat(5_000));
    for command in [
        nested("$(", ")"),
        nested("( ", " )"),
        nested("{ ", "; }"),
        nested("if true; then ", "; fi"),
        nested("${a:-", "}"),
        nested("\"$(", ")\""),
        nested("eval ", ""),
        nested("env ", ""),
        nested("! ", ""),
        nested("f() ", ""),
        format!("[[ {} ]]", nested("( ", " )")),
        format!("[[ {}a ]]", "! ".repeat(50_000)),
        format!("[[ a{} ]]", " && a".repeat(50_000)),
        format!("echo $((1{}))", "+1".repeat(50_000)),
        "f() { f; f; }; f".to_owned(),
        format!("a=aaaaaaaa; {}", "a=$a$a; ".repeat(60)),
        "for a in {1..900}; do for b in {1..900}; do ls; done; done".to_owned(),
        "ls ".repeat(2 << 20),
    ] {
        assert!(effects(&command).iter().any(|it| it.starts_with("unknown")), "{:.40}", command);
    }
    check(&format!("cat > big <<'E'\n{}E", "a (line) $(of) 'text\n".repeat(50_000)), &["writes big"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn whatever_follows_a_delete_cannot_hide_it_or_panic(pieces in prop::collection::vec(prop::sample::select(
        "$( ) ${ } ` ' \" \\ é < > << | & ; \n * [ ] {a,b} ~ $a = - -e -i / . , : % # s/ @ \0 sed awk find xargs perl python3 \
         ruby node git tar cd printf read eval ed -c -exec checkout open( print".split(' ').chain([" "; 24]).collect::<Vec<_>>()), 0..24)) {
        let found = effects(&format!("rm a.txt\n{}", pieces.concat()));
        prop_assert!(found.iter().any(|it| it == "deletes a.txt" || it.starts_with("unknown")), "{:?}", found);
    }
}
