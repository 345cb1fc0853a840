"""Chinese names by rule. With no spaces or capitals to go by, each rule asks for context."""

import re
from collections.abc import Iterator
from functools import cache

from hindsight_core.text.patterns import regex
from hindsight_core.text.scripts import HAN

_PLACES = """
    北京 上海 天津 重庆 广州 深圳 杭州 苏州 南京 武汉 成都 西安 长沙 郑州 青岛 厦门 大连 沈阳 哈尔滨 昆明 合肥
    济南 福州 宁波 无锡 桂林 三亚 拉萨 香港 澳门 台北 台湾 广东 广西 江苏 浙江 四川 云南 山东 山西 河南 河北
    湖南 湖北 福建 安徽 江西 陕西 贵州 海南 新疆 西藏 中国 美国 英国 法国 德国 日本 韩国 泰国 印度 越南 意大利
    西班牙 俄罗斯 加拿大 澳大利亚 新加坡 东京 東京 大阪 京都 首尔 纽约 伦敦 巴黎 柏林 悉尼 旧金山 洛杉矶
    腾讯 阿里巴巴 华为 百度 字节跳动 微软 谷歌
"""
_SURNAME = (
    "[王李张張刘劉陈陳杨楊黄赵趙吴吳周徐孙马朱胡郭何林罗郑梁谢宋唐韩冯邓曹彭"
    "肖田董袁潘蒋蔡杜苏魏吕丁沈姚卢姜崔谭陆范汪廖贾夏邹孟秦薛]"
)
# Characters that are grammar far more often than part of a name.
_GRAMMAR = (
    "的了是在我你他她它们这那和与跟也都就吗呢吧啊么什很把被个有不去到来说要会想从给叫住于家一些每哪没过还"
)
_FREE = rf"(?![{_GRAMMAR}])[{HAN}]"
_BEFORE = (
    rf"(?:(?<![{HAN}])|(?<=[和跟与给是叫找问在去到的了于从])|(?<=朋友|同事|同学|老板|加入|今天|昨天|明天))"
)
_AFTER = rf"(?=[^{HAN}]|$|[的是在和跟说也住去了有今昨明]|喜欢|一起|告诉|搬)"
_TITLE = "(?:先生|女士|小姐|老师|医生|教授|经理|律师|博士|师傅|阿姨)"
_INSTITUTION = "(?:大学|医院|公司|银行|集团|中学|公园|机场|研究所|博物馆|图书馆|科技)"
_ORDINARY = regex(
    "周[末一二三四五六日围年]|马[上路桶]|黄[色金瓜油]|罗列|谢谢|何[时必况]|胡[说子萝椒]|夏[天季令]|林业|田[野地径]|"
    "陆[续地]|范围|张[开贴嘴]|苏打|王[国子者]|李子|杜绝|阿姨|小[时心说学孩区姐]|"
    "(?:外卖|醒|做|车|好|附近|大型|上市|保险|互联网|最近|现在|以前|今天|昨天|明天|当地|私立|公立|喜欢|考上)"
)


@cache
def _rules() -> tuple[re.Pattern[str], ...]:
    """Compiled on first use, since most processes never see Chinese."""
    places = "|".join(_PLACES.split())
    return tuple(
        regex(rule)
        for rule in (
            rf"((?:{places})(?:(?:{_FREE}){{0,2}}{_INSTITUTION})?)",
            rf"(?<=[在去到于是])((?:{_FREE}){{2,4}}{_INSTITUTION})",
            rf"(?<=[在去到于自])((?:{_FREE}){{2,3}}(?<![超城夜上股集节反小])[市省县镇]){_AFTER}",
            rf"({_SURNAME}{_TITLE})",
            rf"{_BEFORE}({_SURNAME}(?:{_FREE}){{1,2}}?){_AFTER}",
            rf"{_BEFORE}([小老](?:{_SURNAME}|[明红丽芳强刚华军伟])|阿[明强珍杰华伟芳美龙宝])",
            rf"(?:名字是|(?:[我他她名字猫狗友子儿妹姐哥弟]|同事)叫做?)((?:{_FREE}){{2,4}}?){_AFTER}",
        )
    )


_ANY_HAN = regex(f"[{HAN}]")


def chinese_names(text: str) -> Iterator[tuple[int, int]]:
    """Spans of likely names, in no order and possibly overlapping."""
    if _ANY_HAN.search(text):
        for rule in _rules():
            yield from (match.span(1) for match in rule.finditer(text) if not _ORDINARY.match(match[1]))
