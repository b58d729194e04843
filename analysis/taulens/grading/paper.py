"""Results published in Barres et al., τ²-Bench (arXiv 2506.07982)."""

USER_ERRORS = {
    "airline": (0.47, 0.13, 100),
    "retail": (0.40, 0.12, 50),
    "telecom": (0.16, 0.06, 50),
}
"""Section 4.3: total rate, critical rate, and number of conversations labelled by two people."""

SCORES = {
    ("gpt-4.1", "retail", "default"): (0.74, 0.64, 0.58, 0.53),
    ("gpt-4.1", "airline", "default"): (0.56, 0.46, 0.42, 0.40),
    ("gpt-4.1", "telecom", "default"): (0.34, 0.26, 0.22, 0.19),
    ("o4-mini", "retail", "default"): (0.71, 0.59, 0.52, 0.46),
    ("o4-mini", "airline", "default"): (0.59, 0.48, 0.42, 0.38),
    ("o4-mini", "telecom", "default"): (0.42, 0.33, 0.29, 0.26),
    ("gpt-4.1-mini", "retail", "default"): (0.66, 0.53, 0.44, 0.39),
    ("gpt-4.1-mini", "airline", "default"): (0.51, 0.39, 0.32, 0.26),
    ("gpt-4.1-mini", "telecom", "default"): (0.44, 0.30, 0.22, 0.18),
    ("claude-3.7-sonnet", "retail", "default"): (0.79, 0.69, 0.63, 0.60),
    ("claude-3.7-sonnet", "airline", "default"): (0.50, 0.41, 0.38, 0.36),
    ("claude-3.7-sonnet", "telecom", "default"): (0.49, 0.37, 0.31, 0.25),
    ("gpt-4.1", "telecom", "solo"): (0.52,),
    ("gpt-4.1", "telecom", "oracle-plan"): (0.73,),
    ("o4-mini", "telecom", "solo"): (0.67,),
    ("o4-mini", "telecom", "oracle-plan"): (0.96,),
    ("gpt-4.1", "telecom-workflow", "default"): (0.52,),
    ("gpt-4.1", "telecom-workflow", "solo"): (0.68,),
    ("gpt-4.1", "telecom-workflow", "oracle-plan"): (0.57,),
    ("o4-mini", "telecom-workflow", "default"): (0.59,),
    ("o4-mini", "telecom-workflow", "solo"): (0.72,),
    ("o4-mini", "telecom-workflow", "oracle-plan"): (0.88,),
}
"""pass^1 onwards, to two decimals, by agent, domain and mode: four trials, with gpt-4.1 as user."""

RESULTS_DIRECTORY = "fc0055dc4e0a316c3f83133267fbd6faaa770992/data/tau2/results/final"
_BLOB_IDS = {
    "claude-3-7-sonnet-20250219_airline_default": "aa5ff43544e0fb3bd49ce682ba9c0d7bad10e74a",
    "claude-3-7-sonnet-20250219_retail_default": "1b0e345db5bd9ae5cecfc70ff399f590be70c4f8",
    "claude-3-7-sonnet-20250219_telecom_default": "25242a9374cc025c219fbd7b8eec94d48acd8ac5",
    "gpt-4.1-2025-04-14_airline_default": "f4847076cbf6e509098d22fbf26ff26a7f2b4603",
    "gpt-4.1-2025-04-14_retail_default": "b30d695834f16ddbb114e254e9fc35376d819f6b",
    "gpt-4.1-2025-04-14_telecom-workflow_default": "8d04499576a660637f15dfbaf90e90106da6c014",
    "gpt-4.1-2025-04-14_telecom-workflow_no-user-op": "5b6b0bb19c47861801cdb36d1a08796062d4ed7b",
    "gpt-4.1-2025-04-14_telecom-workflow_no-user": "579ec9f2a70ba0c8ebfa3380b973f0e390c03f70",
    "gpt-4.1-2025-04-14_telecom-workflow_op": "ca729ab0e575fb4a85ddbebab49762407017a801",
    "gpt-4.1-2025-04-14_telecom_default": "bce33ce98057cb58d22815d328396d41bf9ef1ba",
    "gpt-4.1-2025-04-14_telecom_no-user-op": "a28f81a72a130e6c13a886c96fd39bc2696bc26a",
    "gpt-4.1-2025-04-14_telecom_no-user": "adf312d7d06d79e385991a9a6526681631059bd2",
    "gpt-4.1-2025-04-14_telecom_op": "9f1d32c27e551cdd601950990eb8f5d828489da8",
    "gpt-4.1-mini-2025-04-14_airline_base": "cfd3fc81927dab2ed942251ee5b4066e6a78cb1c",
    "gpt-4.1-mini-2025-04-14_retail_base": "8a55836aa5e9ed735c9900c0e357b1dd80f71c28",
    "gpt-4.1-mini-2025-04-14_telecom_base": "dbf2417f7878315b80fc9c9605a9dbf93fe04fd6",
    "o4-mini-2025-04-16_airline_default": "83f3a42988689f8dd1c02c2b4dd7119b2af438a8",
    "o4-mini-2025-04-16_retail_default": "bfd1be3546169e95d47f49c8b6fdf59e93a20188",
    "o4-mini-2025-04-16_telecom-workflow_default": "502833b9fac89307a5d2d151bf4377b0cb215082",
    "o4-mini-2025-04-16_telecom-workflow_no-user-op": "3a1020533aefd786bb5c49989cdf1fec418c3bb0",
    "o4-mini-2025-04-16_telecom-workflow_no-user": "825548c770629508762ef02768c9cdfec0f5ff6f",
    "o4-mini-2025-04-16_telecom-workflow_op": "16bf36840afd8bd3bea253124c93991bc2513090",
    "o4-mini-2025-04-16_telecom_default": "17d091253fb096b00dfa62a1e8858cdbdae1e007",
    "o4-mini-2025-04-16_telecom_no-user-op": "ea8c72c5d42699cfb6e81f9bedfeb582e00ddb2b",
    "o4-mini-2025-04-16_telecom_no-user": "c2229c815437b5414a51cf84609bb64752f62a21",
    "o4-mini-2025-04-16_telecom_op": "491fe17d71a2dd511071d80f8c5dce74f2ed28ee",
}
FILES = {f"{name}_gpt-4.1-2025-04-14_4trials.json": blob_id for name, blob_id in _BLOB_IDS.items()}
"""The paper's runs in the directory `RESULTS_DIRECTORY` of upstream's repository, with their git blob ids."""
