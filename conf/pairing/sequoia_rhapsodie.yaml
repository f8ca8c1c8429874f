# French: from edited text to speech.
name: sequoia_rhapsodie
large: {ud: UD_French-Sequoia, release: '2.12', name: sequoia}
small: {ud: UD_French-Rhapsodie, release: '2.12', name: rhapsodie}
