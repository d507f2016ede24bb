//! Which values are masked, and which are left alone.

use upslope::secrets::Secrets;

#[test]
fn the_values_of_secret_names_are_masked() {
    for name in
        ["OPENAI_API_KEY", "hf_token", "PGPASSWORD", "APP_SECRET_2", "DB_PASS", "GCP_CREDENTIALS"]
    {
        for value in ["made-up-value", "/made/up+base64", "1234567890"] {
            let masked = Secrets::default().also(name, value).mask(&format!("a{value}b {value}"));
            assert_eq!(masked, format!("a[masked {name}]b [masked {name}]"));
        }
    }
}

#[test]
fn settings_that_only_sound_secret_are_left_alone() {
    for (name, value) in [
        ("TOKENIZERS_PARALLELISM", "sometimes"),
        ("SSH_AUTH_SOCK", "/nowhere/agent.1"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/account.json"),
        ("MAX_TOKENS", "128000"),
        ("USE_TOKEN", "false"),
        ("AUTH", "disabled"),
        ("API_KEY", "x"),
        ("KEYBOARD", "dvorak-layout"),
        ("GIT_AUTHOR_NAME", "A Name"),
        ("GIT_CONFIG_KEY_0", "user.name"),
        ("PWD", "/nowhere/project"),
        ("REMOTE", "ssh://git@example.com:22/repo"),
    ] {
        assert_eq!(Secrets::default().also(name, value).mask(value), value);
    }
}

#[test]
fn a_password_in_a_url_is_masked_under_any_name() {
    let secrets = Secrets::default()
        .also("DB", "postgres://app:Made-Up-1@db/x")
        .also("LOCAL", "postgres://postgres:postgres@db/x");
    assert_eq!(secrets.mask("login Made-Up-1 refused"), "login [masked DB] refused");
    assert_eq!(secrets.mask("postgres://postgres:postgres@db"), "postgres://[masked LOCAL]db");
}

#[test]
fn dotenv_files_are_read_as_people_write_them() {
    let file = "\u{feff}A_KEY=made-up-a # mine\r\nexport B_KEY = 'made up #b'\r\nPORT=made-up-port\n\
                C_KEY=\"made-up-first-line-of-c\nmade-up-second-line-of-c\"\nD_KEY=\"made\\\"up-d\"";
    let secrets = Secrets::default().also_from_dotenv(file);
    assert_eq!(
        secrets.mask("made-up-a, made up #b, made-up-port, made-up-second-line-of-c, made\"up-d"),
        "[masked A_KEY], [masked B_KEY], made-up-port, [masked C_KEY], [masked D_KEY]"
    );
    assert!(!format!("{secrets:?}").contains("made"));
}

#[test]
fn secrets_that_overlap_leave_nothing_of_either() {
    let secrets = Secrets::default()
        .also("A_KEY", "abcdef")
        .also("B_KEY", "abcdefgh")
        .also("C_KEY", "ghijkl");
    assert_eq!(secrets.mask("abcdefghijkl!"), "[masked B_KEY][masked C_KEY]!");
}
