"""Sets of alternatives: taking up one member as news means leaving another."""

_FAMILIES = {
    "editor": "vim neovim nvim emacs vscode vs_code visual_studio_code sublime sublime_text zed helix atom "
    "intellij pycharm cursor nano",
    "database": "mysql postgres postgresql sqlite mongodb mongo mariadb oracle dynamodb sql_server",
    "browser": "chrome firefox safari edge brave opera arc vivaldi",
    "system": "windows linux macos mac macbook ubuntu debian fedora arch nixos thinkpad pc",
    "phone": "iphone android pixel samsung galaxy 苹果手机 安卓 华为手机 小米手机",
    "cloud": "aws azure gcp google_cloud heroku vercel netlify digitalocean 阿里云 腾讯云",
    "tracker": "jira linear trello asana clickup",
    "notes": "notion obsidian evernote onenote roam logseq",
    "chat": "slack teams discord 钉钉 飞书 企业微信",
    "forge": "github gitlab bitbucket",
    "packages": "npm yarn pnpm bun",
    "installer": "pip poetry uv conda pipenv",
    "shell": "bash zsh fish",
    "language": "python java rust golang go typescript javascript ruby php kotlin swift scala c++ c#",
    "framework": "react vue angular svelte",
    "backend": "django flask fastapi rails",
    "design": "figma sketch",
    "music": "spotify apple_music tidal deezer",
    "indent": "tabs spaces",
    "theme": "dark_mode light_mode dark_theme light_theme 深色模式 浅色模式",
    "units": "metric imperial celsius fahrenheit metric_units imperial_units",
    "seat": "aisle_seat aisle_seats window_seat window_seats",
    "milk": "oat_milk soy_milk almond_milk whole_milk skim_milk coconut_milk dairy_milk 燕麦奶 豆奶",
    "diet": "vegan vegetarian pescatarian",
    "marital": "single married engaged divorced widowed 单身 结婚 离婚 订婚",
    "colour": "red blue green yellow black white grey gray silver orange purple pink brown "
    "红色 蓝色 绿色 黄色 黑色 白色 灰色",
}
FAMILY = {name.replace("_", " "): family for family, names in _FAMILIES.items() for name in names.split()}
