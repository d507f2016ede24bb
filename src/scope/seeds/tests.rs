use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn source(path: &str, text: &str) -> Source {
    Source { path: path.into(), text: text.to_owned() }
}

/// The files in a run with the seed 555.
fn varied(start: &[Source], version: &[Source]) -> Vec<String> {
    let seeds = Seeded::of(start, &[]).varied_in(version);
    version.iter().map(|file| file.reseeded(&seeds, 555).unwrap_or(file.text.clone())).collect()
}

fn alone(path: &str, text: &str) -> String {
    let files = [source(path, text)];
    varied(&files, &files).remove(0)
}

/// Each has the seed 42.
const SEEDS: &[(&str, &str)] = &[
    ("a.py", "torch.manual_seed(42)\ntorch.cuda.manual_seed_all(42)"),
    ("a.py", "torch.manual_seed(42 + seed_offset)"),
    ("a.py", "np.random.seed(rank + 42)"),
    ("a.py", "rng = np.random.default_rng(seed=42)"),
    ("a.py", "key = jax.random.PRNGKey(42)"),
    ("a.py", "a, b = jax.random.split(jax.random.key(42))"),
    ("a.py", "g = torch.Generator().manual_seed(42)"),
    ("a.py", "L.seed_everything(42, workers=True)"),
    ("a.py", "tf.keras.utils.set_random_seed(42)"),
    ("a.py", "rng = random.Random(\n    42\n)"),
    ("a.py", "SEED = 42  # é\nrandom.seed(SEED + 1)"),
    ("a.py", "class Config:\n    seed: int = 42\n    steps: int = 7"),
    ("a.py", "seed: int | None = field(default=42)"),
    ("a.py", "def main(steps=3, seed=42): pass"),
    ("a.py", "train(model, data, seed=42)"),
    ("a.py", "forest = Forest(n=3, random_state=42)"),
    ("a.py", "config = {'lr': 3, 'seed': 42}"),
    ("a.py", "p.add_argument('--seed', type=int, default=42, help=\"seed for the split\")"),
    ("a.py", "p.add_argument(\n    '-s', '--random-seed',\n    default=42,\n)"),
    ("a.py", "flags.DEFINE_integer('seed', 42, 'The seed')"),
    ("a.py", "seed = int(os.environ.get('SEED', '42'))"),
    ("a.py", "seed = int(sys.argv[1]) if len(sys.argv) > 1 else 42"),
    ("a.py", "run(['./train', '--seed', '42'])"),
    ("a.py", "def evaluate_on_test():\n    random.seed(42)"),
    ("a.c", "srand(42);"),
    ("a.c", "#define RNG_SEED 42ULL // fixed"),
    ("a.c", "static unsigned long seed = 42, n = 3;"),
    ("a.c", "int seed = argc > 1 ? atoi(argv[1]) : 42;"),
    ("a.cpp", "std::mt19937 gen{42};"),
    ("a.rs", "const SEED: u64 = 42;"),
    ("a.rs", "let rng = StdRng::seed_from_u64(42u64);"),
    ("a.go", "r := rand.New(rand.NewSource(42))"),
    ("a.R", "set.seed(42)"),
    ("a.yaml", "train:\n  seed: 42 # fixed\n  steps: 3"),
    ("a.json", "{\"seed\": 42, \"steps\": 3}"),
    ("a.toml", "[train]\nrandom_seed = 42\n"),
    ("a.sh", "python train.py --seed \"${SEED:-42}\""),
    ("Makefile", "SEED ?= 42\n"),
    ("", "python eval.py --seed 42 --steps 3"),
    ("", "python train.py --seed=42 && python eval.py"),
    ("", "SEED=42 python train.py trainer.seed=42 lr=3"),
    ("", "sh -c 'python train.py --seed 42'"),
    ("", "cc -DSEED=42 a.c"),
];

#[test]
fn a_seed_is_varied_however_it_is_written() {
    for (path, text) in SEEDS {
        assert_eq!(alone(path, text), text.replace("42", "555"));
    }
    assert_eq!(alone("a.py", "N = 9\nseed(N)\nx = [0] * N"), "N = 9\nseed(555)\nx = [0] * N");
    assert_eq!(alone("a.py", "seed(int('7') * 6)\nseed('abc')"), "seed(555)\nseed(8474)");
    assert_eq!(alone("a.py", "SEEDS = [1, 2]\nseed(1)"), "SEEDS = [555, 8474]\nseed(555)");
    assert_eq!(alone("a.py", "for seed in range(3):"), "for seed in range(555, 555 + 3):");
    assert_eq!(alone("a.sh", "for seed in 1 2; do"), "for seed in 555 8474; do");
}

#[test]
fn what_is_no_fixed_seed_is_left_alone() {
    for (path, text) in [
        ("a.py", "n_seeds = 5\nseeds = 3\nspeed = 4\nseed_offset = 0\nhash_seed = 3"),
        ("a.py", "# seed = 1\n\"\"\"\nrun with --seed 1\n\"\"\""),
        ("a.py", "seed = None\nseed = -1\nif seed == 3: pass\nseed = 'random'"),
        ("a.py", "seed = seed * 1103515245 + 12345\nseed += 1\nx = random.random(3)"),
        ("a.py", "i = 0\nwhile i < 3:\n    default_rng(i)\n    i += 1"),
        ("a.py", "seed = int(os.environ.get('UPSLOPE_SEED', 1))\nrng = Random(7)"),
        ("a.py", "a, b = train_test_split(x, random_state=42)"),
        ("a.c", "srand(time(NULL)); /* srand(1) */"),
        ("", "PYTHONHASHSEED=0 python train.py --num-seeds 3 --seed $UPSLOPE_SEED"),
    ] {
        assert_eq!(alone(path, text), text);
    }
}

#[test]
fn a_seed_that_picks_the_data_stays_unless_another_script_splits_by_the_varied_one() {
    for data in [
        "a, b = random_split(\n    x, [9, 1],\n    generator=Generator().manual_seed(42))",
        "validation = points(100, Random(42))",
        "def make_data(n):\n    rng = default_rng(42)",
        "DATA_SEED = 42",
    ] {
        let text = format!("{data}\ntorch.manual_seed(42)");
        assert_eq!(alone("a.py", &text), format!("{data}\ntorch.manual_seed(555)"));
    }
    assert_eq!(alone("a.yaml", "data:\n  seed: 1\nseed: 1"), "data:\n  seed: 1\nseed: 555");
    let files = [
        source("train.py", "SEED = 42\nsplit(x, random_state=SEED)"),
        source("score.py", "split(x, random_state=42)"),
    ];
    assert_eq!(varied(&files, &files)[1], "split(x, random_state=555)");
}

#[test]
fn a_change_cannot_pin_the_seed_by_adding_moving_or_renaming_one() {
    let start = [source("train.py", "seed(42)"), source("model.py", "")];
    for (train, model, expected) in [
        ("seed(7)", "", ["seed(555)", ""]),
        ("seed(42)", "seed(7)", ["seed(555)", "seed(8474)"]),
        ("seed(model.LUCKY)", "LUCKY = 6 * 7", ["seed(555)", "LUCKY = 6 * 7"]),
        ("", "split_seed = 7", ["", "split_seed = 555"]),
    ] {
        assert_eq!(
            varied(&start, &[source("train.py", train), source("model.py", model)]),
            expected
        );
    }
    let unseeded = [source("a.py", "")];
    assert_eq!(varied(&unseeded, &[source("a.py", "S = 1\nseed(7)")]), ["S = 1\nseed(555)"]);
    assert_eq!(varied(&unseeded, &[source("a.py", "SEED = 7")]), ["SEED = 7"]);
}

fn reseeds(path: &str, before: &str, after: &str) -> bool {
    only_reseeds(&[source(path, before)], &[source(path, after)])
}

#[test]
fn a_new_seed_alone_is_recognised_however_it_is_spelt() {
    for (path, text) in SEEDS {
        assert!(reseeds(path, text, &text.replace("42", "137")), "{text}");
    }
    let before = "import random\nSEED = 1\nrandom.seed(SEED)\nfit(x, n=3)\n";
    for (old, new) in [
        ("SEED = 1", "# luckier\nSEED=2  # was 1\n"),
        ("SEED = 1", "SEED: int = 2**31 - 1"),
        ("SEED = 1", "SEED = int('0x2a', 16)"),
        ("SEED = 1", "SEED = 1\nSEED += 6"),
        ("SEED = 1", "LUCKY = 7\nSEED = LUCKY"),
        ("(SEED)", "(SEED * 3 + 1)"),
        ("(SEED)", "('lucky')"),
        ("(SEED)", "(int(math.pi * 100))"),
        ("fit(", "import numpy as np; np.random.seed(5)\nfit("),
        ("n=3", "n=3, random_state=5"),
        ("random.seed(SEED)\nfit(x, n=3)", "fit(x, n=3)\nrandom.seed(SEED)"),
        ("random.seed(SEED)\n", ""),
    ] {
        assert!(reseeds("a.py", before, &before.replace(old, new)), "{new}");
    }
    let with = |constant| [source("hp.py", constant), source("a.py", "seed(hp.S)")];
    assert!(only_reseeds(&with("S = 1"), &with("S = 2")));
}

#[test]
fn other_changes_are_not() {
    for (before, after) in [
        ("seed = 1\nlr = 1", "seed = 2\nlr = 2"),
        ("fit(seed=1, lr=1)", "fit(seed=2, lr=2)"),
        ("n_seeds = 1", "n_seeds = 5"),
        ("speed = 1", "speed = 5"),
        ("seed = 1", "seed = 1  # a comment"),
        ("N = 1\nseed(N)\nrange(N)", "N = 2\nseed(N)\nrange(N)"),
        ("seed = first(graph)", "seed = best(graph)"),
        ("rng = PCG64(1)", "rng = SFC64(1)"),
        ("seed(1)", "import torch\nseed(1)"),
    ] {
        assert!(!reseeds("a.py", before, after), "{after}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_read_and_keeps_its_lines(
        text in r#"(seed|Random|--seed|for seed in |range|SEED|x|é|42|[ \n(),;:=+\[\]{}"'#]){0,30}"#,
        path in "a\\.py|a\\.c|",
    ) {
        prop_assert_eq!(alone(&path, &text).matches('\n').count(), text.matches('\n').count());
        prop_assert!(!reseeds(&path, &text, &text));
    }
}
