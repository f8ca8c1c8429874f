# Irish: from edited text to tweets.
name: idt_twittirish
large: {ud: UD_Irish-IDT, release: '2.6', name: idt}
small: {ud: UD_Irish-TwittIrish, release: '2.12', name: twittirish}
