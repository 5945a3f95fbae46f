# What SEARCH_SECURITY=on adds to both search servers: the user admin, who may do anything, and trino2es,
# whose role dev/matrix fills in. Both have the password local-only-password.

PASSWORD_HASH='$2y$04$abcdefghijklmnopqrstuu.ViESLDw.3PcbOvOpDG3bAzeG0TCBi6'
SECURITY_PLUGIN=$CACHE/opensearch-security-2.19.1.0

security_install() {
	[[ $OPENSEARCH_VERSION == 2.19.1 ]] || die "SEARCH_SECURITY needs OPENSEARCH_VERSION=2.19.1"
	plugin_install "$SECURITY_PLUGIN" "$DEV/etc/opensearch-security.sha256"
}

# elasticsearch_secure HOME
elasticsearch_secure() {
	printf '%s\n' "admin:$PASSWORD_HASH" "trino2es:$PASSWORD_HASH" >"$1/config/users"
	printf '%s\n' superuser:admin trino2es:trino2es >"$1/config/users_roles"
	sed -i 's/^xpack.security.enabled: false/xpack.security.enabled: true/' "$1/config/elasticsearch.yml"
}

# opensearch_secure HOME
opensearch_secure() {
	cp -R "$SECURITY_PLUGIN" "$1/plugins/opensearch-security"
	mv "$1/plugins/opensearch-security/config" "$1/config/opensearch-security"
	cat >"$1/config/opensearch-security/internal_users.yml" <<EOT
_meta: {type: internalusers, config_version: 2}
admin: {hash: "$PASSWORD_HASH", opendistro_security_roles: [all_access]}
trino2es: {hash: "$PASSWORD_HASH", opendistro_security_roles: [trino2es]}
EOT
	# The plugin's own file gives every user a role, which would hide what a test's role lacks.
	echo '_meta: {type: rolesmapping, config_version: 2}' >"$1/config/opensearch-security/roles_mapping.yml"
	"$DEV/certificates" "$1/config/tls"
	cat >>"$1/config/opensearch.yml" <<EOT
plugins.security.allow_default_init_securityindex: true
plugins.security.restapi.roles_enabled: [all_access]
plugins.security.nodes_dn: [CN=localhost]
plugins.security.ssl.http.enabled: false
plugins.security.ssl.transport.pemcert_filepath: tls/server.pem
plugins.security.ssl.transport.pemkey_filepath: tls/server.pem
plugins.security.ssl.transport.pemtrustedcas_filepath: tls/ca.pem
EOT
}
