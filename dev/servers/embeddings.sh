# Infinity, which serves a real embeddings model by OpenAI's interface. It runs only when it is named.

INFINITY_PREFIX=$CACHE/infinity-0.0.78
EMBEDDINGS_MODEL=sentence-transformers/all-MiniLM-L6-v2
EMBEDDINGS_REVISION=1110a243fdf4706b3f48f1d95db1a4f5529b4d41
EMBEDDINGS_FILES=$CACHE/all-MiniLM-L6-v2-${EMBEDDINGS_REVISION:0:7}

embeddings_ports() { echo 7997; }

embeddings_install() {
	conda_install "$INFINITY_PREFIX" python=3.12 pip pytorch-cpu=2.13.0
	if ! cmp --silent "$DEV/etc/infinity.txt" "$INFINITY_PREFIX/.requirements"; then
		say "installing Infinity from PyPI"
		"$INFINITY_PREFIX/bin/pip" install --quiet --disable-pip-version-check --root-user-action=ignore --no-compile --no-deps \
			--requirement "$DEV/etc/infinity.txt" >&2
		cp "$DEV/etc/infinity.txt" "$INFINITY_PREFIX/.requirements"
	fi
	[[ -e $EMBEDDINGS_FILES/.complete ]] && return
	say "installing $EMBEDDINGS_MODEL from Hugging Face"
	DO_NOT_TRACK=1 HF_HUB_DISABLE_TELEMETRY=1 "$INFINITY_PREFIX/bin/hf" download "$EMBEDDINGS_MODEL" --quiet \
		--revision "$EMBEDDINGS_REVISION" --local-dir "$EMBEDDINGS_FILES" --include '*.json' '*.txt' model.safetensors >&2
	touch "$EMBEDDINGS_FILES/.complete"
}

embeddings_start() {
	DO_NOT_TRACK=1 HF_HUB_OFFLINE=1 launch embeddings "$INFINITY_PREFIX/bin/infinity_emb" v2 --host 127.0.0.1 --port 7997 \
		--model-id "$EMBEDDINGS_FILES" --served-model-name "$EMBEDDINGS_MODEL" \
		--engine torch --device cpu --no-bettertransformer --no-model-warmup --log-level warning
}

embeddings_answers() { http_get http://127.0.0.1:7997/health >/dev/null; }
