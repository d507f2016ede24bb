//! Which values are masked, and which are left alone.

use upslope::process::Tail;
use upslope::secrets::Secrets;
use upslope::text;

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
        ("POSTGRES_PASSWORD", "postgres"),
        ("DB", "postgres://app:${DB_PASSWORD}@db"),
        ("SITE", "https://example.com:8080/@someone"),
        ("OPTIONS", "max_tokens=4096 key_file=/etc/key.pem"),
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
fn a_password_in_a_connection_string_is_masked_under_any_name() {
    for (written, password) in [
        ("host=db password=Made;Up&1 user=app", "Made;Up&1"),
        ("host=db password = 'Made \\'Up 1' user=app", "Made 'Up 1"),
        ("Server=db; Password=Made Up 1; User Id=app", "Made Up 1"),
        ("PWD={Made;Up}}1};UID=app", "Made;Up}1"),
        ("Password=Made-Up-1;Server=db", "Made-Up-1"),
        ("AccountName=app;AccountKey=Made/Up+1==;X=y", "Made/Up+1=="),
        ("db:6379,password=Made-Up-1,ssl=true", "Made-Up-1"),
        ("jdbc:mysql://db/x?user=app&password=Made%40Up1&ssl=1", "Made@Up1"),
        ("-Xmx1g -Ddb.password=Made-Up-1 -ea", "Made-Up-1"),
        (r#"{"user": "app", "client_secret": "Made-Up-1"}"#, "Made-Up-1"),
        ("amqp://app:Made%2FUp1@db", "Made/Up1"),
        ("amqp://app:Made/Up1@db", "Made/Up1"),
        ("app:Made-Up-1@tcp(db:3306)/x", "Made-Up-1"),
        ("jdbc:oracle:thin:app/Made-Up-1@db", "Made-Up-1"),
    ] {
        let secrets = Secrets::default().also("DB", written);
        assert_eq!(secrets.mask(&format!("<{password}>")), "<[masked DB]>", "{written}");
        assert!(!secrets.mask(written).contains("Up"), "{written}");
    }
    let short = Secrets::default().also("DB", "host=db password=abc user=app");
    assert_eq!(short.mask("abc password=abc user"), "abc [masked DB] user");
}

#[test]
fn a_plain_word_is_masked_only_as_a_word_and_counts_only_as_a_password() {
    let secrets = Secrets::default().also("DB_PASSWORD", "sunshine");
    assert_eq!(secrets.mask("sunshine, sunshine_hours"), "[masked DB_PASSWORD], sunshine_hours");
    assert_eq!(["sunshine", "DB_PASSWORD=sunshine"].map(|text| secrets.count_in(text)), [0, 1]);
}

#[test]
fn no_cut_or_colour_shows_more_than_a_few_characters() {
    let secret = "QZ-é-XWVJKQZXWVJKQZ";
    let secrets = Secrets::default().also("A_KEY", secret);
    let shown =
        |text: &str| secrets.mask(text).replace("A_KEY", "").matches(char::is_uppercase).count();
    let coloured: String = secret.chars().map(|c| format!("\x1b[1;31m{c}\x1b[0m")).collect();
    for written in [secret, &coloured] {
        let padding = ".".repeat(1000);
        for shift in 0..written.len() {
            let (before, after) = (&padding[..250 - shift.min(250)], &padding[..750 - shift]);
            let mut tail = Tail::new(1000);
            tail.push(format!("{before}{written}{padding}{written}{after}").as_bytes());
            assert!(shown(&tail.text()) <= 8, "{:?}", tail.text());
        }
    }
    for most in 1..30 {
        let line = format!("{secret} and {secret}");
        assert!(shown(&text::head(&line, most)) <= 3 && shown(&text::tail(&line, most)) <= 3);
    }
    assert_eq!(secrets.mask("\x1b[1mno secret\r\n"), "\x1b[1mno secret\r\n");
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
        .also("A_KEY", "abcde1")
        .also("B_KEY", "abcde1gh")
        .also("C_KEY", "ghijk2");
    assert_eq!(secrets.mask("abcde1ghijk2!"), "[masked B_KEY][masked C_KEY]!");
}
