# Slovenian: from edited text to speech.
name: ssj_sst
large: {ud: UD_Slovenian-SSJ, release: '2.12', name: ssj}
small: {ud: UD_Slovenian-SST, release: '2.12', name: sst}
