"""Where each kind of credential is kept, and what its tools say when they lack it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    """The first three are lists, with commas between the entries."""

    variables: str = ""
    """Globs of names."""

    files: str = ""
    """Globs under the home folder, or under a `$VARIABLE`. `.config` also stands for XDG_CONFIG_HOME."""

    settings: str = ""
    """Files like those, which builds need too. Each is hidden only if it has a login and names no mirror."""

    complaint: str = ""
    """A regular expression."""


_MAC = "Library/Application Support"

# `credentials` takes these names, as well as a variable's or a path.
KINDS = {
    "ssh": Kind(
        "SSH_AUTH_SOCK, SSH_AGENT_PID, SSHPASS",
        ".ssh, $SSH_AUTH_SOCK",
        complaint=r"Permission denied \(publickey|Host key verification failed|your authentication agent",
    ),
    "gpg": Kind(
        files=".gnupg, $GNUPGHOME", complaint="gpg failed to sign|gpg: .*[Nn]o (default )?secret key"
    ),
    "git": Kind(
        "GIT_PASSWORD, GIT_TOKEN",
        ".git-credentials, .config/git/credentials, .git-credential-cache,"
        " .cache/git/credential, .gitcookies",
        complaint="could not read (Username|Password) for|fatal: Authentication failed",
    ),
    "netrc": Kind(
        files=".netrc, .authinfo, $NETRC", complaint="could not read Username for|401 (Client )?Error"
    ),
    "github": Kind(
        "GH_TOKEN, GITHUB_TOKEN, G*_ENTERPRISE_TOKEN, GITHUB_PAT, GITHUB_*_TOKEN, ACTIONS_*_TOKEN",
        ".config/gh, $GH_CONFIG_DIR, .config/hub, .config/github-copilot",
        complaint="gh auth login",
    ),
    "gitlab": Kind(
        "GITLAB_*TOKEN, GL_TOKEN, CI_JOB_TOKEN, CI_JOB_JWT*, CI_REGISTRY_PASSWORD, CI_DEPLOY_PASSWORD",
        ".config/glab-cli, $GLAB_CONFIG_DIR, .python-gitlab.cfg",
        complaint="glab auth login",
    ),
    "gitea": Kind("GITEA_*TOKEN, FORGEJO_*TOKEN", ".config/tea"),
    "bitbucket": Kind("BITBUCKET_*TOKEN, BITBUCKET_*PASSWORD"),
    "aws": Kind(
        "AWS_ACCESS_KEY*, AWS_SECRET_*, AWS_SESSION_TOKEN, AWS_SECURITY_TOKEN, AWS_BEARER_TOKEN_*,"
        " AWS_CONTAINER_CREDENTIALS_*, AWS_CONTAINER_AUTHORIZATION_TOKEN",
        ".aws, $AWS_SHARED_CREDENTIALS_FILE, $AWS_WEB_IDENTITY_TOKEN_FILE, .awsvault, .s3cfg, .boto,"
        " $AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
        complaint="Unable to locate credentials|NoCredentialProviders|CredentialsProviderError"
        r"|Unable to load (AWS )?credentials|config profile \(.*\) could not be found",
    ),
    "gcloud": Kind(
        "GOOGLE_APPLICATION_CREDENTIALS, GOOGLE_CREDENTIALS, GOOGLE_*ACCESS_TOKEN, GOOGLE_API_KEY,"
        " CLOUDSDK_AUTH_ACCESS_TOKEN",
        ".config/gcloud, $CLOUDSDK_CONFIG, $GOOGLE_APPLICATION_CREDENTIALS, .gsutil,"
        " $CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE",
        complaint="gcloud auth|DefaultCredentialsError|ould not (find|load the) default credentials",
    ),
    "azure": Kind(
        "AZURE_*SECRET, AZURE_*PASSWORD, AZURE_*KEY, AZURE_*TOKEN, AZURE_*CONNECTION_STRING, AZURE_*_PAT,"
        " ARM_CLIENT_SECRET, ARM_ACCESS_KEY, IDENTITY_HEADER, MSI_SECRET",
        ".azure, $AZURE_CONFIG_DIR, .azd/auth*, $AZURE_CLIENT_CERTIFICATE_PATH, $AZURE_FEDERATED_TOKEN_FILE",
        complaint="az login|DefaultAzureCredential failed",
    ),
    "cloudflare": Kind(
        "CLOUDFLARE_API_*, CF_API_*",
        ".cloudflared, .wrangler/config, .config/.wrangler/config, Library/Preferences/.wrangler/config",
        complaint="wrangler login",
    ),
    "digitalocean": Kind("DIGITALOCEAN_*TOKEN", f".config/doctl, {_MAC}/doctl", complaint="doctl auth init"),
    "hetzner": Kind("HCLOUD_TOKEN", ".config/hcloud"),
    "oracle": Kind(files=".oci"),
    "rclone": Kind("RCLONE_CONFIG_PASS", ".config/rclone, $RCLONE_CONFIG"),
    "kubernetes": Kind(
        "KUBE_TOKEN, ARGOCD_AUTH_TOKEN",
        ".kube, $KUBECONFIG, .config/argocd, .config/helm/registry",
        complaint="error loading config file|no configuration has been provided|cluster unreachable",
    ),
    "docker": Kind(
        "DOCKER*_PASSWORD, DOCKER*_TOKEN, DOCKER_AUTH_CONFIG",
        ".config/containers/auth.json, $XDG_RUNTIME_DIR/containers/auth.json, $REGISTRY_AUTH_FILE",
        ".docker/config.json, $DOCKER_CONFIG/config.json",
        "docker login|no basic auth credentials",
    ),
    "terraform": Kind(
        "TF_TOKEN_*, TFE_TOKEN",
        ".terraform.d/credentials.tfrc.json",
        ".terraformrc, $TF_CLI_CONFIG_FILE",
        "terraform login",
    ),
    "pulumi": Kind(
        "PULUMI_ACCESS_TOKEN, PULUMI_CONFIG_PASSPHRASE", ".pulumi/credentials.json", complaint="pulumi login"
    ),
    "vault": Kind("VAULT_TOKEN, CONSUL_HTTP_TOKEN, NOMAD_TOKEN", ".vault-token"),
    "sops": Kind("SOPS_AGE_KEY", f".config/sops/age, {_MAC}/sops/age, $SOPS_AGE_KEY_FILE"),
    "fly": Kind("FLY_*TOKEN", ".fly/config.yml", complaint="fly(ctl)? auth login"),
    "heroku": Kind("HEROKU_API_KEY", complaint="heroku login"),
    "netlify": Kind(
        "NETLIFY_AUTH_TOKEN",
        ".config/netlify/config.json, .netlify/config.json, Library/Preferences/netlify/config.json",
        complaint="netlify login",
    ),
    "vercel": Kind(
        "VERCEL_*TOKEN",
        f".local/share/com.vercel.cli/auth.json, {_MAC}/com.vercel.cli/auth.json",
        complaint="vercel login",
    ),
    "firebase": Kind("FIREBASE_TOKEN", ".config/configstore/firebase-tools.json", complaint="firebase login"),
    "railway": Kind("RAILWAY_*TOKEN", ".railway/config.json", complaint="railway login"),
    "supabase": Kind("SUPABASE_ACCESS_TOKEN", ".supabase/access-token", complaint="supabase login"),
    "stripe": Kind("STRIPE_API_KEY, STRIPE_SECRET_KEY", ".config/stripe"),
    "databases": Kind(
        files=".pgpass, $PGPASSFILE, .mylogin.cnf", settings=".my.cnf", complaint="fe_sendauth"
    ),
    "npm": Kind(
        "NPM_TOKEN, NODE_AUTH_TOKEN, YARN_NPM_AUTH_*, NPM_CONFIG_*_AUTH*, npm_config_*_auth*",
        settings=".npmrc, $NPM_CONFIG_USERCONFIG, .yarnrc.yml, .bunfig.toml",
        complaint=r"\b(ENEEDAUTH|E401|ERR_PNPM_FETCH_401)\b",
    ),
    "pypi": Kind(
        "TWINE_PASSWORD, PYPI_*TOKEN, UV_PUBLISH_TOKEN, UV_PUBLISH_PASSWORD, POETRY_PYPI_TOKEN_*,"
        " HATCH_INDEX_AUTH, FLIT_PASSWORD",
        ".pypirc",
        complaint="Credential not found for API token|Missing credentials for",
    ),
    "cargo": Kind(
        "CARGO_REGISTRY_TOKEN, CARGO_REGISTRIES_*_TOKEN",
        ".cargo/credentials*, $CARGO_HOME/credentials*",
        complaint="cargo login",
    ),
    "rubygems": Kind(
        "GEM_HOST_API_KEY", ".gem/credentials, .local/share/gem/credentials", complaint="gem signin"
    ),
    "maven": Kind(
        "MAVEN_*PASSWORD, MAVEN_GPG_*, OSSRH_*, SONATYPE_*",
        ".sbt/.credentials, .ivy2/.credentials",
        ".m2/settings.xml",
        "status code: 401",
    ),
    "nuget": Kind("NUGET_*KEY, NUGET_*TOKEN", settings=".nuget/NuGet/NuGet.Config"),
    "composer": Kind("COMPOSER_AUTH", ".composer/auth.json, .config/composer/auth.json"),
    "huggingface": Kind(
        "HF_TOKEN, HUGGING_FACE_HUB_TOKEN",
        ".cache/huggingface/*token*, $HF_HOME/token, $HF_HOME/stored_tokens, $HF_TOKEN_PATH",
        complaint="GatedRepoError|hf auth login|huggingface-cli login",
    ),
    "openai": Kind("OPENAI_API_KEY", ".codex/auth.json"),
    "keyring": Kind(
        "OP_SESSION_*, OP_*_TOKEN, BW_SESSION",
        ".local/share/keyrings, .local/share/kwalletd, .local/share/python_keyring, Library/Keychains,"
        " .password-store, $PASSWORD_STORE_DIR, .config/op, .config/1Password, .1password,"
        f" .config/Bitwarden*, {_MAC}/Bitwarden*",
    ),
    "browser": Kind(
        files=".mozilla/firefox, .config/mozilla/firefox, .thunderbird, .config/google-chrome,"
        " .config/google-chrome-beta, .config/google-chrome-unstable, .config/chromium, .config/opera,"
        " .config/BraveSoftware, .config/microsoft-edge, .config/vivaldi, snap/firefox/common/.mozilla,"
        " snap/chromium/common/chromium, .var/app/org.mozilla.firefox, .var/app/com.google.Chrome,"
        f" {_MAC}/Google/Chrome, {_MAC}/Firefox, {_MAC}/BraveSoftware, {_MAC}/Microsoft Edge, {_MAC}/Arc,"
        " Library/Cookies, Library/Safari"
    ),
    "claude": Kind(
        "ANTHROPIC_*API_KEY, ANTHROPIC_*AUTH_TOKEN, ANTHROPIC_CUSTOM_HEADERS, CLAUDE_CODE_OAUTH_*TOKEN,"
        " CLAUDE_CODE_CLIENT_KEY_PASSPHRASE",
        ".claude/.credentials.json, $CLAUDE_CONFIG_DIR/.credentials.json, .config/anthropic",
        complaint="Could not resolve authentication method|Please run /login",
    ),
    "leo": Kind(
        "TELEGRAM_*TOKEN",
        ".leo/leo.yaml, .leo/state/env, .leo/workspace/state/env, leo/leo.yaml, leo/state/env,"
        " leo/workspace/state/env, .claude/channels/*/.env",
    ),
}
