# Turkish: from news and fiction to flight queries.
name: imst_atis
large: {ud: UD_Turkish-IMST, release: '2.5', name: imst}
small: {ud: UD_Turkish-Atis, release: '2.12', name: atis}
